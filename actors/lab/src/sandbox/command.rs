//! What the sandbox contains, as a bubblewrap command.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::watch::Running;
use super::{Sandbox, Script, syscalls};

const SCRIPT: &str = "/experiment.py";
const ENVIRONMENT: &str = "/environment";
const SYSTEM_LIBRARIES: [&str; 7] =
    ["/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives"];

const VARIABLES: [(&str, &str); 12] = [
    ("HOME", "/tmp"),
    ("USER", "sandbox"),
    ("LANG", "C.UTF-8"),
    ("MPLBACKEND", "Agg"),
    ("PYTHONUNBUFFERED", "1"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    // The order of a set and of a parallel sum would otherwise change from run to run.
    ("PYTHONHASHSEED", "0"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("MKL_NUM_THREADS", "1"),
    ("CUBLAS_WORKSPACE_CONFIG", ":4096:8"),
    ("PATH", "/environment/bin"),
];

pub fn start(sandbox: &Sandbox, script: &Script) -> Result<Running> {
    // Only the files are mounted, so the folder around them can keep other users out.
    let private = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
    let (code, input) = (private.path().join("code"), private.path().join("input"));
    for (path, text) in [(&code, &script.code), (&input, &script.input)] {
        std::fs::write(path, text)?;
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o644))?;
    }

    let mut bwrap = Command::new(&sandbox.bwrap);
    // The sandbox's first process keeps bubblewrap's environment, where the script could read it.
    bwrap.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let user = isolate(&mut bwrap);
    mount_interpreter(&mut bwrap, sandbox);
    mount(&mut bwrap, "--ro-bind", code, SCRIPT);
    mount(&mut bwrap, "--ro-bind", input, "/input");
    mount_work(&mut bwrap, script);
    for (name, value) in VARIABLES.into_iter().chain(script.env.iter().map(|(name, value)| (*name, value.as_str()))) {
        bwrap.args(["--setenv", name, value]);
    }

    let python = match sandbox.python.environment {
        Some(_) => Path::new(ENVIRONMENT).join("bin/python"),
        None => sandbox.python.executable.clone(),
    };
    let limits = script.limits;
    bwrap.args(["--remount-ro", "/", "--seccomp", "0", "--"]).arg(python);
    bwrap.args(["-I", "-S", "-B", "-c", include_str!("../../python/launch.py")]);
    bwrap.args([user, limits.memory.0, limits.processes, limits.disk.0].map(|number| number.to_string())).arg(SCRIPT);

    // The three standard descriptors are the only ones that a child can be given without unsafe code.
    let mut filter = tempfile::tempfile()?;
    filter.write_all(&syscalls::filter()?)?;
    filter.rewind()?;
    let (launcher, launcher_end) = UnixStream::pair()?;
    let (output, output_end) = std::io::pipe()?;
    bwrap.stdin(filter).stdout(OwnedFd::from(launcher_end)).stderr(output_end);
    let child = bwrap.spawn().with_context(|| format!("cannot start {}", sandbox.bwrap.display()))?;
    drop(bwrap);
    Running::greet(child, launcher, output)
}

/// Returns the user that the launcher must become, or 0 to stay as it is.
fn isolate(bwrap: &mut Command) -> u64 {
    bwrap.args(["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]);
    bwrap.args(["--hostname", "sandbox", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    if !is_host_root() {
        bwrap.arg("--unshare-user");
        return 0;
    }
    // The kernel exempts root from the process limit, even in a user namespace. So each run becomes a user of its
    // own, from a range that no distribution hands out.
    bwrap.args(["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]);
    fastrand::u64(0x7000_0000..0x7f00_0000)
}

/// Root in a rootless container is an ordinary user to the kernel.
fn is_host_root() -> bool {
    let maps_every_user = |map: String| map.split_whitespace().eq(["0", "0", "4294967295"]);
    rustix::process::geteuid().is_root() && std::fs::read_to_string("/proc/self/uid_map").map_or(true, maps_every_user)
}

fn mount_interpreter(bwrap: &mut Command, sandbox: &Sandbox) {
    let python = &sandbox.python;
    let own = [python.prefix.join("lib"), python.prefix.join("lib64"), python.executable.clone()];
    for path in SYSTEM_LIBRARIES.map(PathBuf::from).iter().chain(&own).chain(&sandbox.readable) {
        mount(bwrap, "--ro-bind-try", path, path);
    }
    if let Some(environment) = &python.environment {
        mount(bwrap, "--ro-bind", environment, ENVIRONMENT);
    }
}

fn mount_work(bwrap: &mut Command, script: &Script) {
    if let Some(data) = &script.data {
        mount(bwrap, "--ro-bind", data, "/data");
    }
    for device in ["/dev/null", "/dev/random", "/dev/urandom"] {
        mount(bwrap, "--dev-bind", device, device);
    }
    if script.gpu {
        for device in gpu_devices() {
            mount(bwrap, "--dev-bind", &device, &device);
        }
        // The driver's library finds the cards through these.
        for path in ["/sys/bus/pci", "/sys/devices", "/sys/module"] {
            mount(bwrap, "--ro-bind-try", path, path);
        }
    }
    // All that is writable shares one tmpfs, and so one size limit. To the kernel, a size of 0 means no limit.
    bwrap.args(["--proc", "/proc", "--size", &script.limits.disk.0.max(1).to_string(), "--tmpfs", "/scratch"]);
    for folder in ["/scratch/work", "/scratch/tmp"] {
        bwrap.args(["--perms", "0777", "--dir", folder]);
    }
    for link in ["/tmp", "/dev/shm"] {
        bwrap.args(["--symlink", "/scratch/tmp", link]);
    }
    bwrap.args(["--chdir", "/scratch/work"]);
}

fn mount(bwrap: &mut Command, how: &str, host: impl AsRef<OsStr>, inside: impl AsRef<OsStr>) {
    // Left to itself, bubblewrap would make the parents unreadable to any user but the one who started it.
    if let Some(parent) = Path::new(&inside).parent() {
        bwrap.arg("--dir").arg(parent);
    }
    bwrap.arg(how).arg(host).arg(inside);
}

/// The device files of the NVIDIA driver; none on a machine without a GPU.
pub fn gpu_devices() -> Vec<PathBuf> {
    let devices = std::fs::read_dir("/dev").into_iter().flatten().flatten();
    devices
        .filter(|device| device.file_name().to_string_lossy().starts_with("nvidia"))
        .map(|device| device.path())
        .collect()
}
