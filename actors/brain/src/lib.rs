//! The beasts.
