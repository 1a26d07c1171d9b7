//! Takes the terminal over, and gives it back on every way out.

use std::io::{self, stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use ratatui::crossterm::{cursor, execute};

use super::{App, Palette, screen};
use crate::model::Interrupt;
use crate::results::Snapshot;

static TAKEN: AtomicBool = AtomicBool::new(false);

enum Message {
    Snapshot(Box<Snapshot>),
    Input(Event),
    Close,
}

pub struct Tui {
    messages: mpsc::Sender<Message>,
    drawing: Option<JoinHandle<io::Result<()>>>,
}

impl Tui {
    pub fn open(interrupt: Interrupt) -> io::Result<Self> {
        let (messages, inbox) = mpsc::channel();
        let mut tui = Self { messages: messages.clone(), drawing: None };
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
        }));
        enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        execute!(stdout(), EnterAlternateScreen)?;

        // Never joined: on a terminal that has hung up, reading does not return.
        thread::spawn(move || while event::read().is_ok_and(|input| messages.send(Message::Input(input)).is_ok()) {});
        tui.drawing = Some(
            thread::Builder::new()
                .name("tui".into())
                .spawn(move || draw(&inbox, App::new(Palette::chosen(), interrupt)))?,
        );
        Ok(tui)
    }

    /// If the terminal is lost, the run goes on without it.
    pub fn show(&self, snapshot: Snapshot) {
        let _ = self.messages.send(Message::Snapshot(Box::new(snapshot)));
    }
}

impl Drop for Tui {
    fn drop(&mut self) {
        let _ = self.messages.send(Message::Close);
        self.drawing.take().map(JoinHandle::join);
        give_back();
    }
}

fn draw(inbox: &mpsc::Receiver<Message>, mut app: App) -> io::Result<()> {
    // Its own drop prints when the terminal is gone, and that would panic.
    let mut terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stdout()))?);
    while TAKEN.load(Ordering::SeqCst) {
        terminal.draw(|frame| screen::draw(frame, &app))?;
        for message in inbox.recv().into_iter().chain(inbox.try_iter()) {
            match message {
                Message::Snapshot(snapshot) => app.take(*snapshot),
                Message::Input(Event::Key(key)) if key.is_press() => app.press(key),
                Message::Input(_) => {}
                Message::Close => return Ok(()),
            }
        }
    }
    Ok(())
}

fn give_back() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = disable_raw_mode();
        let _ = execute!(stdout(), LeaveAlternateScreen, cursor::Show);
    }
}
