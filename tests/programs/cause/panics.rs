// Panics, or overflows its stack, in the way that the first argument names.
use std::{env, panic, process, ptr, thread};

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    let padding = [depth; 32];
    if unsafe { ptr::read_volatile(&padding[1]) } == u64::MAX {
        return 0;
    }
    recurse(depth + 1) + unsafe { ptr::read_volatile(&padding[2]) }
}

#[inline(never)]
fn fail(how: &str) {
    match how {
        "literal" => panic!("a literal"),
        "index" => println!("{}", vec![1, 2, 3][how.len()]),
        "unwrap" => println!("{}", how.parse::<u32>().unwrap()),
        "overflow" => println!("{}", recurse(0)),
        "abort" => process::abort(),
        _ => panic!("order {} is {}", how.len(), how),
    }
}

fn main() {
    let how = env::args().nth(1).unwrap();
    if how == "hooked" {
        panic::set_hook(Box::new(|_| {}));
    }
    if how == "thread" {
        thread::spawn(move || fail(&how)).join().unwrap();
    } else {
        fail(&how);
    }
}
