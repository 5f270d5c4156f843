//! Prints a bar for each of the commonest words on stdin.

use std::io::{self, Read};

const ROWS: usize = 16;
const BAR_WIDTH: f64 = 40.0;

fn main() -> io::Result<()> {
    let mut bytes = Vec::with_capacity(64_000);
    io::stdin().read_to_end(&mut bytes)?;
    // TODO: fold letter case, so that "The" and "the" count together.
    let text = std::str::from_utf8(&bytes).unwrap_or_else(|_| tally::ascii_prefix(&bytes));

    match tally::tally![text].top(ROWS) {
        None => eprintln!("no words"),
        Some(rows) => {
            let most = rows.first().unwrap().1 as f64;
            for (word, count) in rows {
                let bar = "█".repeat((count as f64 / most * BAR_WIDTH) as usize);
                println!("{word:>20} {count:>7} {bar}");
            }
        }
    }
    Ok(())
}
