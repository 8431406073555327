use std::fs::File;
use std::io::{BufWriter, Result, Write};

const SIDE: usize = 950;

fn uplift() -> Vec<f32> {
    (0..SIDE * SIDE)
        .map(|i| {
            let (x, y) = ((i % SIDE) as f32, (i / SIDE) as f32);
            900.0 + 300.0 * (x / 70.0).sin() * (y / 110.0).cos()
        })
        .collect()
}

fn erode(height: &mut [f32]) {
    for i in SIDE..height.len() - SIDE {
        let around = height[i - 1] + height[i + 1] + height[i - SIDE] + height[i + SIDE];
        height[i] += 0.05 * (around - 4.0 * height[i]);
    }
}

fn write_grid(out: &mut dyn Write, height: &[f32]) -> Result<()> {
    writeln!(
        out,
        "ncols {SIDE}\nnrows {SIDE}\nxllcorner 0\nyllcorner 0\ncellsize 30"
    )?;
    for row in height.chunks(SIDE) {
        for cell in row {
            write!(out, "{cell:.2} ")?;
        }
        writeln!(out)?;
    }
    out.flush()
}

fn main() -> Result<()> {
    let mut height = uplift();
    for _ in 0..20 {
        erode(&mut height);
    }
    let mut file = File::create("terrain.asc")?;
    if std::env::args().any(|a| a == "--fixed") {
        write_grid(&mut BufWriter::new(file), &height)
    } else {
        write_grid(&mut file, &height)
    }
}
