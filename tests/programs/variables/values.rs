// Crashes under frames that hold Rust's strings, options, enumerations and collections.
#![allow(dead_code)]
use std::collections::HashMap;
use std::ptr::{read_volatile, write_volatile};

static ONE: i32 = 1;
static NOWHERE: usize = 8;

#[derive(Clone, Copy)]
enum Level {
    Low,
    High,
}

enum Shape {
    Empty,
    Circle(f64),
    Frame { width: u16, height: u16 },
}

fn keep<T>(value: &T) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) value) }
}

fn one() -> i32 {
    unsafe { read_volatile(&ONE) }
}

#[inline(never)]
fn innermost(count: i32, byte: u8, letter: char, flag: bool) -> i64 {
    let tripled = count as i64 * 3;
    unsafe { write_volatile(read_volatile(&NOWHERE) as *mut i64, tripled) };
    tripled + one() as i64 * (byte as i64 + letter as i64 + flag as i64)
}

#[inline(never)]
fn collections(name: &str, level: Level, ratio: f32) -> i64 {
    let owned = format!("{}-{}", name, one());
    let some = Some(41 + one());
    let none: Option<u64> = if one() == 1 { None } else { Some(1) };
    let some_text = Some(String::from("inside"));
    let no_text: Option<String> = None;
    let numbers = vec![5u16, 6, 7];
    let slice = &numbers[1..];
    let pair = (one(), -2.5f64);
    let shapes = [Shape::Empty, Shape::Circle(0.5), Shape::Frame { width: 3, height: 4 }];
    let table: HashMap<i32, i32> = (0..4).map(|key| (key, key)).collect();
    let all = (&name, &owned, &some, &none, &some_text, &no_text, &slice, &pair, &shapes, &table);
    keep(&all);
    let total = (1..3).map(|step| innermost(step * one(), 200, 'é', one() == 1)).sum::<i64>();
    keep(&all);
    total + level as i64 + ratio as i64
}

fn main() {
    let level = if one() == 1 { Level::High } else { Level::Low };
    std::process::exit(collections("café", level, 1.5 * one() as f32) as i32);
}
