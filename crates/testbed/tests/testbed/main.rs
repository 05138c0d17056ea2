//! The test bed against the real programs.

mod control_plane;
mod crds;
mod nginx;
mod processes;
mod proxy;
mod scenarios;
mod traffic;
