//! The lines of a file, as rows of cells under named columns.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use weftblas::internals::call::SIZE_NAMES;

use super::row::Row;
use super::words::{column_name, plain, routine};

/// The header's cells, as the columns that they name.
type Columns = Vec<Option<&'static str>>;

/// Hands `visit` each row that may be a call, and returns what the user should know of the rest.
pub fn rows(text: &str, mut visit: impl FnMut(Row<'_>) -> Result<()>) -> Result<Vec<String>> {
    let lines: Vec<&str> = text.lines().flat_map(|line| line.split('\r')).collect();
    let (first, separator, columns) = find_header(&lines).context(
        "no header row names the columns; put a line such as `routine,dtype,trans,m,n,k,count` first",
    )?;
    let mut table = Table {
        separator,
        columns,
        header: Vec::new(),
        width: None,
        notes: Vec::new(),
    };
    let is_lost = |line: &&str| !is_comment(line) && table.looks_like_a_call(line);
    if let Some(lost) = lines[..first].iter().position(is_lost) {
        let (lost, first) = (lost + 1, first + 1);
        bail!("line {lost}: this call is above the header; move line {first} to the top");
    }
    let mut next = first;
    while next < lines.len() {
        let taken = table.read(&lines[next..], next + 1, &mut visit);
        next += taken.with_context(|| format!("line {}", next + 1))?;
    }
    Ok(table.notes)
}

/// Any title has spaces in it, so they are the last separator to try.
fn find_header(lines: &[&str]) -> Option<(usize, char, Columns)> {
    [&[',', ';', '\t', '|'][..], &[' ']]
        .iter()
        .find_map(|separators| {
            lines.iter().enumerate().find_map(|(index, line)| {
                let fits = |separator: &&char| **separator != ' ' || !is_prose(line);
                (separators.iter().filter(fits)).find_map(|&separator| {
                    Some((index, separator, header(&split(line, separator))?))
                })
            })
        })
}

/// Whether a line is a title such as "Routines by size": a header has no commas between its
/// spaces, and names `n` or `channels`, one of which every call needs.
fn is_prose(line: &str) -> bool {
    let is_needed = |word| matches!(column_name(word), Some("n" | "channels"));
    line.contains([',', ';']) || !line.split_whitespace().any(is_needed)
}

/// Each cell's column, if the cells are a header. A call may have a note such as "op", and an "N".
fn header(cells: &[impl AsRef<str>]) -> Option<Columns> {
    let cells = || cells.iter().map(AsRef::as_ref);
    let columns: Columns = cells().map(column_name).collect();
    let has_size = columns
        .iter()
        .flatten()
        .any(|name| SIZE_NAMES.contains(name));
    let is_call = || cells().any(is_routine) && cells().any(is_number);
    (has_size && columns.contains(&Some("routine")) && !is_call()).then_some(columns)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn is_routine(cell: &str) -> bool {
    routine(cell.trim().trim_matches(['"', '\''])).is_ok()
}

fn is_number(cell: &str) -> bool {
    (cell.trim().trim_matches('"')).starts_with(|c: char| c.is_ascii_digit())
}

/// A line's cells, with no regard to quotes.
fn split(line: &str, separator: char) -> Vec<&str> {
    match separator {
        ' ' => line.split_whitespace().collect(),
        _ => line.split(separator).collect(),
    }
}

/// Text between spaces or quotes, and the characters of its line that it covers.
struct Word {
    text: String,
    span: Range<usize>,
}

fn words(line: &str) -> Vec<Word> {
    let line: Vec<char> = line.chars().collect();
    let find = |from: usize, test: fn(char) -> bool| (from..line.len()).find(|&at| test(line[at]));
    let (mut words, mut end) = (Vec::new(), 0);
    while let Some(start) = find(end, |c| !c.is_whitespace()) {
        let closing = (line[start] == '"').then(|| find(start + 1, |c| c == '"'));
        end = find(closing.flatten().unwrap_or(start), char::is_whitespace).unwrap_or(line.len());
        words.push(Word {
            text: line[start..end].iter().collect(),
            span: start..end,
        });
    }
    words
}

struct Table {
    separator: char,
    columns: Columns,
    /// The latest header's cells. Their spans count only between spaces.
    header: Vec<Word>,
    /// The number of cells in the latest row.
    width: Option<usize>,
    notes: Vec<String>,
}

impl Table {
    /// Reads the row that starts `lines`, and returns how many of them it has.
    fn read(
        &mut self,
        lines: &[&str],
        number: usize,
        visit: &mut impl FnMut(Row<'_>) -> Result<()>,
    ) -> Result<usize> {
        if !self.header.is_empty() && self.skips_as_comment(lines[0], number)? {
            return Ok(1);
        }
        let (words, taken) = match self.separator {
            ' ' => (words(lines[0]), 1),
            _ => self.separated(lines)?,
        };
        let cells = Vec::from_iter(words.iter().map(|word| word.text.as_str()));
        let first = cells
            .iter()
            .map(|cell| plain(cell))
            .find(|cell| !cell.is_empty());
        if header(&cells).is_some() {
            self.set_header(words);
        } else if first.is_some_and(|first| first != "total" || self.has_routine(&cells)) {
            let (cells, is_guess) = match self.separator {
                ' ' => self.place(&words),
                _ => (cells, false),
            };
            self.check_shifts(&cells)?;
            visit(Row::new(&self.columns, &cells, self.separator, is_guess)?)?;
        }
        Ok(taken)
    }

    fn set_header(&mut self, mut words: Vec<Word>) {
        // NumPy's savetxt puts this before a header.
        if self.separator == ' ' && words[0].text == "#" {
            words.remove(0);
        }
        self.columns = words.iter().map(|word| column_name(&word.text)).collect();
        let unused = (words.iter().map(|word| word.text.trim()))
            .filter(|name| column_name(name).is_none() && !plain(name).is_empty());
        let unused = Vec::from_iter(unused.map(|name| format!("{name:.40?}")));
        let note = format!("these columns are not used: {}", unused.join(", "));
        if !unused.is_empty() && !self.notes.contains(&note) {
            self.notes.push(note);
        }
        (self.header, self.width) = (words, None);
    }

    /// A `#` also begins a spreadsheet's mark for no value, and labels such as `#1`.
    fn skips_as_comment(&mut self, line: &str, number: usize) -> Result<bool> {
        let Some(rest) = line.trim_start().strip_prefix('#') else {
            return Ok(false);
        };
        if rest.starts_with(char::is_whitespace) || !self.looks_like_a_call(line) {
            return Ok(true);
        }
        ensure!(
            !rest.starts_with(|c: char| c.is_ascii_digit()),
            "its `#` may begin a label or a comment; put the label in quotes, or a space after the `#`"
        );
        let is_comment = !rest.starts_with("N/A");
        if is_comment {
            self.notes.push(format!(
                "line {number} begins with `#`, so its call is left out"
            ));
        }
        Ok(is_comment)
    }

    fn has_routine(&self, cells: &[&str]) -> bool {
        let place = self
            .columns
            .iter()
            .position(|name| *name == Some("routine"));
        match self.separator {
            // A label may be several words.
            ' ' if place != Some(0) => cells.iter().any(|cell| is_routine(cell)),
            _ => place
                .and_then(|place| cells.get(place))
                .is_some_and(|cell| is_routine(cell)),
        }
    }

    fn looks_like_a_call(&self, line: &str) -> bool {
        let cells = split(line, self.separator);
        let is_size = |(name, cell): (&Option<&str>, &&str)| {
            name.is_some_and(|name| SIZE_NAMES.contains(&name)) && is_number(cell)
        };
        self.has_routine(&cells) && self.columns.iter().zip(&cells).any(is_size)
    }

    /// The cells of the CSV record that starts `lines`, and its number of lines.
    fn separated(&self, lines: &[&str]) -> Result<(Vec<Word>, usize)> {
        /// A quote that is open for longer was never meant to be.
        const MOST_LINES: usize = 200;
        let word = |text: &str| Word {
            text: text.into(),
            span: 0..0,
        };
        if !lines[0].contains('"') {
            return Ok((lines[0].split(self.separator).map(word).collect(), 1));
        }
        let unclosed = "a quote is not closed where its cell ends; close it, or remove it";
        let (mut text, mut calls) = (String::new(), 0);
        for (index, line) in lines.iter().take(MOST_LINES).enumerate() {
            calls += usize::from(self.looks_like_a_call(line));
            ensure!(calls <= 1, unclosed);
            // A quote counts only at the very start of a cell.
            let trimmed = Vec::from_iter(line.split(self.separator).map(str::trim));
            text += &(trimmed.join(&self.separator.to_string()) + "\n");
            let mut reader = csv_core::ReaderBuilder::new()
                .delimiter(self.separator as u8)
                .build();
            let (mut bytes, mut ends) = (vec![0; text.len()], vec![0; text.len() + 1]);
            let (result, _, _, count) = reader.read_record(text.as_bytes(), &mut bytes, &mut ends);
            if result != csv_core::ReadRecordResult::Record {
                continue;
            }
            let (mut cells, mut start) = (Vec::new(), 0);
            for &end in &ends[..count] {
                let cell = String::from_utf8_lossy(&bytes[std::mem::replace(&mut start, end)..end]);
                // Two stray quotes close each other, and the reader takes in what follows them.
                let quoted = || text.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
                ensure!(!cell.contains([self.separator, '\n']) || quoted(), unclosed);
                cells.push(word(&cell));
            }
            return Ok((cells, index + 1));
        }
        bail!(unclosed)
    }

    /// The cells of a row between spaces, and whether it is unknown which of them are blank.
    fn place<'a>(&self, words: &'a [Word]) -> (Vec<&'a str>, bool) {
        let mut cells = Vec::from_iter(words.iter().map(|word| word.text.as_str()));
        // Between single spaces, words are flush only by chance.
        let has_gaps = |words: &[Word]| {
            words
                .windows(2)
                .any(|two| two[1].span.start > two[0].span.end + 1)
        };
        if (has_gaps(words) || has_gaps(&self.header))
            && let Some(aligned) = self.aligned(words)
        {
            return (aligned, false);
        }
        if self.columns.last() == Some(&None) {
            // The last column is a note, of any number of words.
            cells.truncate(self.columns.len());
        }
        let is_guess = self.columns.iter().skip(cells.len()).any(Option::is_some);
        (cells, is_guess)
    }

    /// The cells, if each starts or ends where its column's name does, as in a printed table.
    fn aligned<'a>(&self, words: &'a [Word]) -> Option<Vec<&'a str>> {
        let (mut cells, mut last) = (vec![""; self.columns.len()], None);
        for Word { text, span } in words {
            let is_flush = |name: &Word| name.span.start == span.start || name.span.end == span.end;
            let is_under = |name: &Word| name.span.start < span.end && span.start < name.span.end;
            let known =
                || (self.header.iter().zip(&self.columns)).filter(|(_, name)| name.is_some());
            match self.header.iter().position(is_flush) {
                Some(place) if last < Some(place) || self.columns[place].is_none() => {
                    (cells[place], last) = (text, Some(place));
                }
                // Part of a note, or a row's number, which pandas prints under no name.
                _ if !known().any(|(name, _)| is_under(name))
                    && self.is_beside_no_value(span, last) => {}
                _ => return None,
            }
        }
        Some(cells)
    }

    /// Whether a word that is flush with no name can only belong to a column that is not used.
    fn is_beside_no_value(&self, span: &Range<usize>, last: Option<usize>) -> bool {
        let next = self
            .header
            .iter()
            .position(|name| span.start < name.span.end);
        let is_unused =
            |place: Option<usize>| place.is_some_and(|place| self.columns[place].is_none());
        next == Some(0) || is_unused(last) || is_unused(next)
    }

    /// Refuses a row whose cells may have moved to the right.
    fn check_shifts(&mut self, cells: &[&str]) -> Result<()> {
        let is_ragged =
            cells.len() > self.columns.len() && self.width.is_some_and(|width| width < cells.len());
        self.width = Some(cells.len());
        let digits = |cell: &str| cell.bytes().all(|byte| byte.is_ascii_digit());
        for (pair, column) in cells.windows(2).zip(&self.columns) {
            let (head, tail) = (pair[0].trim_start(), pair[1].trim_end());
            let is_grouped =
                (1..=3).contains(&head.len()) && tail.len() == 3 && digits(head) && digits(tail);
            let is_odd = is_ragged || (tail.starts_with('0') && !head.starts_with('0'));
            ensure!(
                !(is_grouped && is_odd && column.is_some() && ", ".contains(self.separator)),
                "\"{head}{}{tail}\" may be one number or two cells; write numbers without thousands \
                 separators or leading zeros",
                self.separator
            );
        }
        // A table lined up with several tabs has a different number of them in each row.
        let first_named = self.columns.iter().position(Option::is_some).unwrap_or(0);
        for (name, cell) in self.header.iter().zip(cells).skip(first_named) {
            ensure!(
                self.separator != '\t' || !name.text.trim().is_empty() || !is_number(cell),
                "{cell:?} is in a column with no name; put one tab between cells"
            );
        }
        Ok(())
    }
}
