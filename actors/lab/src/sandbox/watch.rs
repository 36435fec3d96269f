//! Watches a running sandbox from outside, and ends it at a limit.

use std::io::{IoSliceMut, PipeReader, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};

use super::{Ending, Run, collect};
use crate::Limits;

/// Short enough that a script cannot get far past its memory limit between two looks.
const LOOK_EVERY: Duration = Duration::from_millis(10);
const TIME_TO_START: Duration = Duration::from_secs(60);
const TIME_TO_DIE: Duration = Duration::from_secs(10);
/// The tmpfs's own root, the working folder and `/tmp`.
const FOLDERS_AT_START: u64 = 3;

/// Killing bubblewrap kills the first process of the sandbox, and with it the kernel ends that namespace's processes
/// and no others. Nothing here looks for processes by name or number.
struct Bubblewrap(Child);

impl Drop for Bubblewrap {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Running {
    bubblewrap: Bubblewrap,
    output: PipeReader,
    /// The sandbox's own `/proc`.
    processes: OwnedFd,
    /// Holding this keeps the tmpfs alive after the sandbox has gone.
    work: OwnedFd,
}

impl Running {
    /// Takes the two folders from `launch.py`, then lets it start the script.
    pub fn greet(child: Child, mut launcher: UnixStream, output: PipeReader) -> Result<Self> {
        let bubblewrap = Bubblewrap(child);
        launcher.set_read_timeout(Some(TIME_TO_START))?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut received = RecvAncillaryBuffer::new(&mut space);
        rustix::io::retry_on_intr(|| {
            rustix::net::recvmsg(&launcher, &mut [IoSliceMut::new(&mut [0])], &mut received, RecvFlags::CMSG_CLOEXEC)
        })?;
        let folders: Vec<OwnedFd> = match received.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(folders)) => folders.collect(),
            _ => Vec::new(),
        };
        let Ok([processes, work]) = <[OwnedFd; 2]>::try_from(folders) else {
            drop(bubblewrap);
            bail!("{}", std::io::read_to_string(output)?.trim());
        };
        launcher.write_all(b".")?;
        Ok(Self { bubblewrap, output, processes, work })
    }

    pub fn watch(self, limits: &Limits, wanted: impl Fn() -> bool) -> Result<Run> {
        let Self { mut bubblewrap, output, processes, work } = self;
        let started = Instant::now();
        let most_output = limits.output.0;
        let mut reader = Some(std::thread::spawn(move || {
            let mut bytes = Vec::new();
            // The pipe is handed back open, or the script would die of a broken pipe before it is told why.
            output.try_clone()?.take(most_output.saturating_add(1)).read_to_end(&mut bytes).map(|_| (bytes, output))
        }));
        let mut printed = None;
        let too_much = |printed: &Option<(Vec<u8>, _)>| {
            printed.as_ref().is_some_and(|(bytes, _)| bytes.len() as u64 > most_output)
        };

        let mut ending = loop {
            if let Some(finished) = reader.take_if(|reader| reader.is_finished()) {
                printed = Some(finished.join().expect("reading a pipe does not panic")?);
            }
            if let Some(status) = bubblewrap.0.try_wait()? {
                break Ending::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)));
            } else if too_much(&printed) {
                break Ending::TooMuchOutput(limits.output);
            } else if started.elapsed() > limits.time {
                break Ending::OutOfTime(limits.time);
            } else if memory_by_process(&processes).sum::<u64>() > limits.memory.0 {
                break Ending::OutOfMemory(limits.memory);
            } else if files_in_use(&work)? > limits.files {
                break Ending::TooManyFiles(limits.files);
            } else if !wanted() {
                bail!("the run was cancelled");
            }
            std::thread::sleep(LOOK_EVERY);
        };

        drop(bubblewrap);
        let killed = Instant::now();
        while memory_by_process(&processes).next().is_some() {
            if killed.elapsed() > TIME_TO_DIE {
                bail!("a process of the sandbox is still there after it was killed");
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        if let Some(reader) = reader {
            printed = Some(reader.join().expect("reading a pipe does not panic")?);
        }

        // A quick script can pass a limit and exit between two looks.
        if too_much(&printed) {
            ending = Ending::TooMuchOutput(limits.output);
        } else if files_in_use(&work)? > limits.files {
            ending = Ending::TooManyFiles(limits.files);
        }
        let bytes = printed.map(|(bytes, _)| bytes).unwrap_or_default();
        let output = String::from_utf8_lossy(&bytes[..bytes.len().min(most_output as usize)]).into_owned();
        Ok(Run { ending, output, files: collect::regular_files(&path_of(&work), limits) })
    }
}

fn path_of(folder: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}/.", folder.as_raw_fd()).into()
}

fn files_in_use(work: &OwnedFd) -> Result<u64> {
    let tmpfs = rustix::fs::fstatvfs(work)?;
    Ok((tmpfs.f_files - tmpfs.f_ffree).saturating_sub(FOLDERS_AT_START))
}

/// Bytes held by each living process. Pages shared after a fork count once for each.
fn memory_by_process(processes: &OwnedFd) -> impl Iterator<Item = u64> {
    // A process whose first thread has exited shows its memory only under its other threads.
    numbered_folders(&path_of(processes))
        .filter_map(|process| numbered_folders(&process.join("task")).find_map(|thread| memory_of(&thread)))
}

fn numbered_folders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok()).map(|entry| entry.path())
}

fn memory_of(thread: &Path) -> Option<u64> {
    let status = std::fs::read(thread.join("status")).ok()?;
    let kibibytes = String::from_utf8_lossy(&status)
        .lines()
        .filter_map(|line| ["RssAnon:", "RssShmem:", "VmSwap:"].iter().find_map(|name| line.strip_prefix(name)))
        .filter_map(|amount| amount.trim_end_matches("kB").trim().parse::<u64>().ok())
        .reduce(|sum, amount| sum + amount)?;
    Some(kibibytes * 1024)
}
