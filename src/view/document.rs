//! A report before it takes a form, so that every form says the same.

#[derive(Debug, Clone, Default)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
pub enum Block {
    Heading(String),
    Paragraph(String),
    Grid(Grid),
    /// Text whose spacing matters.
    Lines(String),
    /// A statement, and what to do about it.
    Advice {
        text: String,
        next_step: String,
    },
}

#[derive(Debug, Clone, Default)]
pub struct Grid {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The first columns hold words and stand left. The rest hold numbers.
    pub word_columns: usize,
}

impl Grid {
    pub fn new<T: ToString>(word_columns: usize, header: impl IntoIterator<Item = T>) -> Self {
        Self { header: header.into_iter().map(|cell| cell.to_string()).collect(), rows: Vec::new(), word_columns }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn widths(&self) -> Vec<usize> {
        let cells = |column| self.rows.iter().chain([&self.header]).filter_map(move |row| row.get(column));
        (0..self.header.len())
            .map(|column| cells(column).map(|cell: &String| cell.chars().count()).max().unwrap_or(0))
            .collect()
    }
}

impl Document {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn lines(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Lines(text.into()));
    }

    pub fn advice(&mut self, text: impl Into<String>, next_step: impl Into<String>) {
        self.blocks.push(Block::Advice { text: text.into(), next_step: next_step.into() });
    }

    /// A grid without rows is left out.
    pub fn grid(&mut self, grid: Grid) {
        if !grid.rows.is_empty() {
            self.blocks.push(Block::Grid(grid));
        }
    }
}
