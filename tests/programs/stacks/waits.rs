// Reads its input in a trait's method, under a frame that needs probing.
use std::io::Read;

trait Source {
    fn fill(&self) -> usize;
}

struct Input;

impl Source for Input {
    #[inline(never)]
    fn fill(&self) -> usize {
        let mut buffer = [0u8; 50_000];
        std::io::stdin().read(&mut buffer).unwrap() + buffer[1] as usize
    }
}

fn main() {
    println!("ready");
    std::process::exit(Input.fill() as i32);
}
