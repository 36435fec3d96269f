//! Each wall and limit, against files and listeners made here. Every script is bounded, in case its limit fails.

use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use bytesize::ByteSize;
use neuler_lab::sandbox::{Ending, Run, Sandbox, Script};
use neuler_lab::{Interpreter, Limits, Settings, self_check};
use tempfile::TempDir;

use crate::assert_says;

async fn run_script(script: Script) -> Run {
    let settings = Settings::default();
    let python = Interpreter::find(&settings.python).await.unwrap();
    Sandbox::new(&settings, python).run(script).await.unwrap()
}

async fn run_within(limits: Limits, code: &str) -> Run {
    run_script(Script { code: code.into(), limits, ..Script::default() }).await
}

async fn run(code: &str) -> Run {
    run_within(Limits::default(), code).await
}

/// A folder that any user may read and write, so that only the sandbox protects it.
fn open_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("note"), "private").unwrap();
    for (path, mode) in [(folder.path(), 0o777), (&folder.path().join("note"), 0o666)] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    }
    folder
}

/// A script whose detached grandchild sleeps with `mark` in its command line, before the script goes on to `then`.
fn with_daemon(mark: &str, then: &str) -> String {
    format!(
        "import subprocess, sys, time
sleeper = subprocess.Popen([sys.executable, '-c', 'import time; print(flush=True); time.sleep(60)', '{mark}'],
                           start_new_session=True, stdout=subprocess.PIPE)
sleeper.stdout.readline()
print('started')
{then}"
    )
}

fn is_running(mark: &str) -> bool {
    let commands =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| std::fs::read(entry.path().join("cmdline")));
    commands.into_iter().any(|command| String::from_utf8_lossy(&command).contains(mark))
}

fn new_mark() -> String {
    format!("mark-{}", fastrand::u64(..))
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.expect("it never happened");
}

#[tokio::test]
async fn a_script_prints_and_leaves_files() {
    let run = run("import os, sys\nos.mkdir('d'); open('d/a', 'w').write('hi'); print('out'); sys.exit('err')").await;
    assert_eq!((run.ending, run.output.as_str()), (Ending::Exited(1), "out\nerr\n"));
    assert_eq!(run.files[Path::new("d/a")], b"hi");
}

#[tokio::test]
async fn a_process_pool_works() {
    let code =
        "import multiprocessing as m\nif __name__ == '__main__':\n with m.Pool(2) as p: print(p.map(abs, [-1, -2]))";
    assert_eq!(run(code).await.output, "[1, 2]\n");
}

#[tokio::test]
async fn listeners_on_the_host_cannot_be_reached() {
    let (tcp, name) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), new_mark());
    let unix = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let port = tcp.local_addr().unwrap().port();
    let run = run(&format!(
        "import socket
print(socket.socket().connect_ex(('127.0.0.1', {port})), socket.socket(socket.AF_UNIX).connect_ex('\\0{name}'))"
    ))
    .await;
    assert_eq!(run.output, format!("{0} {0}\n", libc::ECONNREFUSED));
    tcp.set_nonblocking(true).unwrap();
    unix.set_nonblocking(true).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(unix.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn the_environment_is_not_inherited() {
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some(), "cargo sets the variable that stands for a secret");
    let run = run("import os
print(os.environ)
try: print(open('/proc/1/environ').read())
except PermissionError: pass")
    .await;
    assert_says(&run.output, "PYTHONHASHSEED");
    assert!(!run.output.contains("CARGO_PKG_NAME"), "{}", run.output);
}

#[tokio::test]
async fn other_files_are_not_there_and_data_is_read_only() {
    let (outside, data) = (open_folder(), open_folder());
    let code = format!(
        "print(open('/data/note').read())
for path, mode in [({:?}, 'r'), ('/data/note', 'w'), ('/data/new', 'w'), ('/new', 'w'), ('/dev/new', 'w')]:
    try: open(path, mode)
    except OSError as error: print(error.strerror)",
        outside.path().join("note")
    );
    let run = run_script(Script { code, data: Some(data.path().into()), ..Script::default() }).await;
    assert_eq!(run.output, format!("private\nNo such file or directory\n{}", "Read-only file system\n".repeat(4)));
}

#[tokio::test]
async fn links_and_pipes_are_left_behind() {
    let outside = open_folder();
    let (folder, note) = (outside.path(), outside.path().join("note"));
    let code = format!(
        "import os\nos.symlink({note:?}, 'results.json'); os.symlink({folder:?}, 'd'); os.mkfifo('p'); open('real', 'w')"
    );
    let run = run(&code).await;
    assert_eq!(run.failure(), None);
    assert_eq!(run.files.keys().collect::<Vec<_>>(), [Path::new("real")]);
}

#[tokio::test]
async fn a_script_that_ignores_signals_ends_at_its_time_limit() {
    let (time, mark) = (Duration::from_secs(2), new_mark());
    let code = with_daemon(&mark, "import signal; signal.signal(15, signal.SIG_IGN); time.sleep(60); print('late')");
    let run = run_within(Limits { time, ..Limits::default() }, &code).await;
    assert_eq!(run.ending, Ending::OutOfTime(time));
    assert!(!run.output.contains("late") && !is_running(&mark));
}

#[tokio::test]
async fn its_processes_end_with_it_and_other_pythons_live() {
    let mut bystander = Command::new("python3").args(["-c", "import time; time.sleep(60)"]).spawn().unwrap();
    let mark = new_mark();
    let look = format!("import os; print(os.path.exists('/proc/{}'))", bystander.id());
    let run = run(&with_daemon(&mark, &look)).await;
    let survived = bystander.try_wait().unwrap().is_none();
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert_eq!(run.output, "started\nFalse\n");
    assert!(survived && !is_running(&mark));
}

#[tokio::test]
async fn dropping_a_run_ends_it() {
    let mark = new_mark();
    let code = with_daemon(&mark, "time.sleep(60)");
    tokio::select! {
        run = run(&code) => panic!("it ended by itself: {run:?}"),
        () = until(|| is_running(&mark)) => {}
    }
    until(|| !is_running(&mark)).await;
}

#[tokio::test]
async fn memory_is_capped_for_one_process_and_for_all_together() {
    let limits = Limits { memory: ByteSize::mib(100), ..Limits::default() };
    assert_eq!(run_within(limits, "b'x' * (50 << 20)").await.failure(), None);
    assert_says(run_within(limits, "b'x' * (200 << 20)").await.output, "MemoryError");

    let four = "import os, time\nos.fork(); os.fork()\nheld = b'x' * (50 << 20); time.sleep(20)";
    let shared = "import mmap, time\nheld = mmap.mmap(-1, 200 << 20)\nfor _ in range(200): held.write(b'x' * (1 << 20))\ntime.sleep(20)";
    for code in [four, shared] {
        assert_eq!(run_within(limits, code).await.ending, Ending::OutOfMemory(limits.memory));
    }
}

#[tokio::test]
async fn processes_are_capped() {
    let code = "import os, time
for count in range(40):
    try:
        if os.fork() == 0: time.sleep(20); os._exit(0)
    except BlockingIOError: break
print(count)";
    let started: u64 =
        run_within(Limits { processes: 10, ..Limits::default() }, code).await.output.trim().parse().unwrap();
    assert!((8..10).contains(&started), "{started} children");
}

#[tokio::test]
async fn all_writable_places_share_one_disk_limit() {
    let limits = Limits { disk: ByteSize::mib(5), ..Limits::default() };
    let code = "for path in ['a', '/tmp/b', '/dev/shm/c']:\n with open(path, 'wb') as f: f.write(bytes(2 << 20))\n print(path)";
    let output = run_within(limits, code).await.output;
    assert!(output.starts_with("a\n/tmp/b\nTraceback") && output.contains("No space left"), "{output}");

    let sparse = run_within(limits, "for name in 'abcdef': open(name, 'w').truncate(4 << 20)").await;
    assert_eq!((sparse.failure(), sparse.files.len()), (None, 1));
}

#[tokio::test]
async fn files_and_output_are_capped() {
    let limits = Limits { files: 20, output: ByteSize::kib(1), ..Limits::default() };
    assert_eq!(run_within(limits, "for n in range(20): open(str(n), 'w')\nprint('x' * 1023)").await.failure(), None);
    assert_eq!(run_within(limits, "for n in range(21): open(str(n), 'w')").await.ending, Ending::TooManyFiles(20));
    for code in ["print('x' * 1024)", "for _ in range(10_000): print('x' * 1000)"] {
        let run = run_within(limits, code).await;
        assert_eq!((run.ending, run.output.len()), (Ending::TooMuchOutput(limits.output), 1024));
    }
}

#[tokio::test]
async fn memory_that_no_process_owns_and_new_namespaces_are_refused() {
    let code = format!(
        "import ctypes
libc = ctypes.CDLL(None, use_errno=True)
for call in [lambda: libc.memfd_create(b'm', 0), lambda: libc.shmget(0, 4096, 0o1600), lambda: libc.unshare({})]:
    print(call(), ctypes.get_errno())",
        libc::CLONE_NEWUSER
    );
    assert_eq!(run(&code).await.output, format!("-1 {}\n", libc::ENOSYS).repeat(3));
}

#[tokio::test]
async fn without_a_sandbox_the_message_says_how_to_get_one() {
    assert_says(self_check(&Settings::default()).await.unwrap(), "bubblewrap runs Python");
    for bwrap in ["/no/such/bwrap", "false"] {
        let refusal = self_check(&Settings { bwrap: bwrap.into(), ..Settings::default() }).await.unwrap_err();
        assert_says(refusal, "apt install bubblewrap");
    }
}

/// Root and other users get their sandbox in different ways, so under root all of the above runs again as nobody.
#[test]
fn the_same_holds_for_an_ordinary_user() {
    const NOBODY: u32 = 65534;
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let folder = open_folder();
    let tests = folder.path().join("tests");
    // A descriptor open for writing here could leak into another test's fork, and make the copy unrunnable.
    assert!(Command::new("cp").arg(std::env::current_exe().unwrap()).arg(&tests).status().unwrap().success());
    let mut again = Command::new(tests);
    again.args(["sandbox::", "--skip", "ordinary_user"]).env("PATH", "/usr/bin:/bin").current_dir(&folder);
    let done = again.uid(NOBODY).gid(NOBODY).output().unwrap();
    let report = String::from_utf8_lossy(&done.stdout);
    assert!(done.status.success() && report.contains("processes_are_capped ... ok"), "{report}");
}
