use ratatui::style::{Color, Style};

/// The terminal's own colours, so that its theme applies. Nothing is told by colour alone.
#[derive(Debug, Clone, Copy)]
pub struct Palette {
    pub coloured: bool,
}

impl Palette {
    pub fn chosen() -> Self {
        Self { coloured: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    fn colour(self, colour: Color) -> Style {
        if self.coloured { Style::new().fg(colour) } else { Style::new() }
    }

    pub fn good(self) -> Style {
        self.colour(Color::Green)
    }

    pub fn notable(self) -> Style {
        self.colour(Color::Yellow)
    }

    pub fn doubtful(self) -> Style {
        self.colour(Color::Magenta)
    }

    pub fn bad(self) -> Style {
        self.colour(Color::Red)
    }

    pub fn accent(self) -> Style {
        self.colour(Color::Cyan)
    }

    pub fn quiet(self) -> Style {
        Style::new().dim()
    }
}
