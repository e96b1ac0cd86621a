//! Threads that wait for each other in the way that the argument names. Prints the nanoseconds that
//! they spent waiting for locks. With `--cfg parking_lot`, the locks are that crate's.
use std::sync::{mpsc, Arc, Condvar};
use std::thread;
use std::time::{Duration, Instant};

#[cfg(parking_lot)]
use parking_lot::{Mutex, RwLock};
#[cfg(not(parking_lot))]
use std::sync::{Mutex, RwLock};

const ROUNDS: u32 = 8;
const STEP: Duration = Duration::from_millis(20);

/// Returns how long it took to get the guard.
#[inline(always)]
fn hold<Guard>(take: impl FnOnce() -> Guard) -> Duration {
    let asked = Instant::now();
    let _guard = take();
    let waited = asked.elapsed();
    thread::sleep(STEP);
    waited
}

#[inline(never)]
fn update(lock: &Mutex<u32>) -> Duration {
    hold(|| lock.lock())
}

#[inline(never)]
fn look_up(lock: &RwLock<u32>) -> Duration {
    hold(|| lock.read())
}

#[inline(never)]
fn rewrite(lock: &RwLock<u32>) -> Duration {
    hold(|| lock.write())
}

fn contend(work: impl Fn(u32) -> Duration + Send + Sync + 'static) {
    let work = Arc::new(work);
    let threads: Vec<_> = (0..3)
        .map(|number| {
            let work = work.clone();
            thread::spawn(move || (0..ROUNDS).map(|_| work(number)).sum::<Duration>())
        })
        .collect();
    let waited: Duration = threads.into_iter().map(|each| each.join().unwrap()).sum();
    println!("{}", waited.as_nanos());
}

#[inline(never)]
fn produce() -> Duration {
    let began = Instant::now();
    thread::sleep(3 * STEP);
    began.elapsed()
}

fn channel() {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || loop {
        sender.send(produce()).ok();
    });
    receiver.iter().take(ROUNDS as usize).count();
}

fn condvar() {
    let shared = Arc::new((std::sync::Mutex::new(0), Condvar::new()));
    let other = shared.clone();
    thread::spawn(move || loop {
        produce();
        *other.0.lock().unwrap() += 1;
        other.1.notify_one();
    });
    drop(shared.1.wait_while(shared.0.lock().unwrap(), |made| *made < ROUNDS));
}

fn main() {
    let (mutex, rwlock) = (Mutex::new(0), RwLock::new(0));
    match std::env::args().nth(1).unwrap().as_str() {
        "mutex" => contend(move |_| update(&mutex)),
        "rwlock" => contend(move |n| if n == 0 { look_up(&rwlock) } else { rewrite(&rwlock) }),
        "channel" => channel(),
        _ => condvar(),
    }
}
