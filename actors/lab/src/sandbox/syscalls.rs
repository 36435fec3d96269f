//! The system calls that would get round the namespaces or the memory limit.

use std::collections::BTreeMap;

use anyhow::Result;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

const REFUSED: [i64; 15] = [
    // The kernel keyring is inherited, and may hold the user's secrets.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    // Memory that belongs to no process, so no limit would count it.
    libc::SYS_memfd_create,
    libc::SYS_shmget,
    libc::SYS_msgget,
    libc::SYS_semget,
    // A namespace of its own would let the script mount a tmpfs. A filter cannot read the flags of `clone3`.
    libc::SYS_unshare,
    libc::SYS_clone3,
    // Wide doors into the kernel and other processes, for which an experiment has no use.
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
];

/// On x86-64 each call has a second number, with this bit set.
const X32: i64 = 0x4000_0000;

/// The filter as bubblewrap reads it. Refused calls fail with `ENOSYS`, which libraries take as a cue to do without.
pub fn filter() -> Result<Vec<u8>> {
    let first_argument = |test, value: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, test, value as u64);
    let new_user_namespace = first_argument(SeccompCmpOp::MaskedEq(libc::CLONE_NEWUSER as u64), libc::CLONE_NEWUSER)?;
    // Other families, such as vsock, are not confined by a network namespace.
    let other_family =
        [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6].map(|family| first_argument(SeccompCmpOp::Ne, family));

    let mut rules = BTreeMap::from(REFUSED.map(|call| (call, Vec::new())));
    rules.insert(libc::SYS_clone, vec![SeccompRule::new(vec![new_user_namespace])?]);
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?]);
    rules.extend(rules.clone().into_keys().map(|call| (call | X32, Vec::new())));

    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()?;
    Ok(program
        .iter()
        .flat_map(|op| [&op.code.to_ne_bytes()[..], &[op.jt, op.jf], &op.k.to_ne_bytes()].concat())
        .collect())
}
