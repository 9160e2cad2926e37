//! A client, which needs no GPU of its own.

use std::path::Path;

use taskfront_services::Region;

use crate::common::Result;
use crate::protocol::{PATIENCE, REPLY, REQUEST, Reply};

pub struct Client(pub Region);

impl Client {
    pub fn connect(socket: &Path) -> Result<Self> {
        Ok(Self(Region::connect(socket, PATIENCE)?))
    }

    pub fn ask(&self, request: &impl serde::Serialize) -> Result<Reply> {
        let length = self.0.buffer(REQUEST)?.write(&serde_json::to_vec(request)?)?;
        self.0.variable(REQUEST)?.put_blocking(length, PATIENCE)?;
        let length = self.0.variable(REPLY)?.take_blocking(PATIENCE)?;
        Ok(serde_json::from_slice(&self.0.buffer(REPLY)?.read(length)?)?)
    }
}
