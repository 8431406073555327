// Blocks in a known chain of calls.
mod physics {
    #[inline(never)]
    pub fn relax() -> usize {
        std::io::stdin().read_line(&mut String::new()).unwrap() + 1
    }
}

fn main() {
    println!("{}", physics::relax());
}
