// A spawned thread blocks on a channel, below a closure and a generic function.
use std::sync::mpsc::{channel, Receiver};

#[inline(never)]
fn wait_for<T>(receiver: &Receiver<T>) -> bool {
    println!("ready");
    receiver.recv().is_ok()
}

fn main() {
    let (_sender, receiver) = channel::<u32>();
    let worker = std::thread::spawn(move || println!("{}", wait_for(&receiver)));
    worker.join().unwrap();
}
