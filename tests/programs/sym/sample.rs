// Has methods, closures and inlined calls.
use std::collections::BTreeMap;

struct Cart(BTreeMap<usize, String>);

impl Cart {
    #[inline(never)]
    fn total(&self) -> usize {
        self.0.iter().map(|(count, name)| count * name.len()).sum()
    }
}

fn main() {
    println!("{}", Cart(std::env::args().enumerate().collect()).total());
}
