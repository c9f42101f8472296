//! Lays a snapshot out on the screen, and scrolls it.

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Paragraph;

use super::snapshot::Snapshot;
use super::text::{self, Line, Tone};
use crate::terminal::print;

/// The columns that one press of an arrow key moves the tables by.
const SIDEWAYS: u16 = 16;
/// A screen with this many columns has room for the whole table of threads.
const WIDE: u16 = 100;

#[derive(Default)]
pub struct Display {
    first_thread: usize,
    first_column: u16,
    /// How many threads fitted at the last drawing.
    page: usize,
}

impl Display {
    /// Follows a key. The next drawing moves back from beyond the end.
    pub fn scroll(&mut self, key: KeyCode) {
        let (first, column) = (self.first_thread, self.first_column);
        match key {
            KeyCode::Up => self.first_thread = first.saturating_sub(1),
            KeyCode::Down => self.first_thread = first.saturating_add(1),
            KeyCode::PageUp => self.first_thread = first.saturating_sub(self.page),
            KeyCode::PageDown => self.first_thread = first.saturating_add(self.page),
            KeyCode::Home => (self.first_thread, self.first_column) = (0, 0),
            KeyCode::End => self.first_thread = usize::MAX,
            KeyCode::Left => self.first_column = column.saturating_sub(SIDEWAYS),
            KeyCode::Right => self.first_column = column.saturating_add(SIDEWAYS),
            _ => {}
        }
    }

    /// `notice` says why the snapshot is not up to date.
    pub fn draw(&mut self, frame: &mut Frame, snapshot: &Snapshot, notice: Option<String>) {
        let Rect { width, height, .. } = frame.area();
        let summary = text::summary(snapshot).into_iter().flat_map(|line| wrap(line, width.into()));
        let summary = Vec::from_iter(summary.take(usize::from(height) / 2));
        let mut tables = [
            text::threads(snapshot, width >= WIDE),
            text::latencies(snapshot),
            text::sites(snapshot),
        ];
        let widths = tables.iter().flatten().map(|line| line.text.chars().count());
        let overhang = widths.max().unwrap_or(0).saturating_sub(width.into());
        self.first_column = self.first_column.min(overhang.try_into().unwrap_or(u16::MAX));

        // Each table takes a blank line and a heading, and the keys take the last line.
        let room = usize::from(height).saturating_sub(summary.len() + 2 * tables.len() + 1);
        let wanted = tables.each_ref().map(|table| table.len() - 1);
        let rows = share(room, wanted);
        self.page = rows[0];
        self.first_thread = self.first_thread.min(wanted[0] - self.page);
        tables[0].drain(1..=self.first_thread);

        let (mut y, has_colour) = (0, print::has_colour());
        let mut put = |y: u16, line: &Line, column: u16| {
            let area = Rect::new(0, y, width, 1).intersection(frame.area());
            let paragraph = Paragraph::new(line.text.as_str()).style(style(line.tone, has_colour));
            frame.render_widget(paragraph.scroll((0, column)), area);
        };
        for line in &summary {
            put(y, line, 0);
            y += 1;
        }
        for (table, rows) in tables.iter().zip(rows) {
            y += 1;
            for line in &table[..=rows] {
                put(y, line, self.first_column);
                y += 1;
            }
        }
        put(height.saturating_sub(1), &self.footer(wanted[0], notice, width), 0);
    }

    fn footer(&self, threads: usize, notice: Option<String>, width: u16) -> Line {
        let tone = if notice.is_some() { Tone::Warning } else { Tone::Plain };
        let (first, last) = (self.first_thread + 1, self.first_thread + self.page);
        let shown = (self.page < threads).then(|| format!("threads {first}-{last} of {threads}"));
        let keys = "arrows, PgUp and PgDn scroll".to_owned();
        let parts = [Some("q quits".to_owned()), notice.or(Some(keys)), shown];
        let text = Vec::from_iter(parts.into_iter().flatten()).join("; ");
        // The spaces cover whatever a very low screen has drawn on the same line.
        Line { text: format!("{text:0$}", usize::from(width)), tone }
    }
}

/// Divides the rows among the threads, the latencies and the sites. The threads get at least half if
/// they need it, and no table gets more than it wants.
fn share(room: usize, [threads, latencies, sites]: [usize; 3]) -> [usize; 3] {
    let threads = threads.min(room - (latencies + sites).min(room / 2));
    let rest = room - threads;
    let latencies = latencies.min(rest - sites.min(rest / 2));
    [threads, latencies, sites.min(rest - latencies)]
}

/// Breaks a line between words.
fn wrap(line: Line, width: usize) -> Vec<Line> {
    let mut lines = Vec::<Line>::new();
    for word in line.text.split(' ') {
        match lines.last_mut() {
            Some(last) if last.text.chars().count() + 1 + word.chars().count() <= width => {
                last.text.extend([" ", word]);
            }
            Some(_) => lines.push(Line { text: format!("  {word}"), tone: line.tone }),
            None => lines.push(Line { text: word.to_owned(), tone: line.tone }),
        }
    }
    lines
}

fn style(tone: Tone, has_colour: bool) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Heading => Style::new().reversed(),
        Tone::Warning if has_colour => Style::new().yellow().bold(),
        Tone::Alarm if has_colour => Style::new().red().bold(),
        Tone::Warning | Tone::Alarm => Style::new().bold(),
    }
}

#[cfg(test)]
mod tests {
    use super::share;

    #[test]
    fn rows_that_one_table_does_not_need_go_to_the_others() {
        assert_eq!(share(12, [256, 9, 9]), [6, 3, 3]);
        assert_eq!(share(12, [256, 0, 1]), [11, 0, 1]);
        assert_eq!(share(12, [2, 1, 30]), [2, 1, 9]);
        assert_eq!(share(0, [2, 1, 30]), [0, 0, 0]);
    }
}
