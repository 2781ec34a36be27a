//! Who is calling. Both protocols build a [`Caller`], and every operation takes one.

use std::net::IpAddr;
use std::sync::Arc;

/// The identity behind a request. Nothing is verified: the name is the one that the client gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    user: Option<Arc<str>>,
    address: Option<IpAddr>,
}

impl Caller {
    /// A client that has not named itself.
    pub fn anonymous(address: Option<IpAddr>) -> Self {
        Self { user: None, address }
    }

    /// The same client, under the name that it claims.
    pub fn claiming(&self, user: &str) -> Self {
        Self { user: Some(user.into()), address: self.address }
    }

    /// The name to record as an owner or an actor.
    pub fn user(&self) -> &str {
        self.user.as_deref().unwrap_or("anonymous")
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.address
    }
}
