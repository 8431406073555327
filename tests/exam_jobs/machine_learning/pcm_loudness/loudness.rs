use std::fs::File;
use std::io::{BufReader, ErrorKind, Read, Result};

fn read_block(source: &mut dyn Read, block: &mut Vec<f64>) -> Result<()> {
    block.clear();
    let mut sample = [0u8; 2];
    while block.len() < 6400 {
        match source.read_exact(&mut sample) {
            Ok(()) => block.push(f64::from(i16::from_le_bytes(sample)) / 32768.0),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn decibels(block: &[f64]) -> f64 {
    let energy: f64 = block.windows(2).map(|w| (w[1] - 0.97 * w[0]).powi(2)).sum();
    10.0 * (energy / block.len() as f64).log10()
}

fn main() -> Result<()> {
    let file = File::open("take.pcm")?;
    let fixed = std::env::args().any(|arg| arg == "--fixed");
    let mut source: Box<dyn Read> = if fixed { Box::new(BufReader::new(file)) } else { Box::new(file) };
    let (mut block, mut levels) = (Vec::new(), Vec::new());
    loop {
        read_block(&mut source, &mut block)?;
        if block.is_empty() {
            break;
        }
        levels.push(decibels(&block));
    }
    levels.sort_by(f64::total_cmp);
    println!("median {:.3} dB", levels[levels.len() / 2]);
    Ok(())
}
