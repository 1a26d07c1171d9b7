//! scylla-proxy in front of every node of the lab, for replies that go missing or lie.

use std::net::SocketAddr;
use std::sync::Arc;

use lwt_stress::lab::Lab;
use scylla::errors::{DbError, WriteType};
use scylla::statement::Consistency;
use scylla_proxy::{
    Condition, Node, Proxy, Reaction, RequestOpcode, RequestReaction, RequestRule, ResponseFrame, ResponseOpcode,
    ResponseReaction, ResponseRule, RunningProxy, ShardAwareness,
};
use tokio::runtime::Runtime;

/// Each conditional write carries this many payload bytes, by which the proxy knows it.
pub const PAYLOAD: u32 = 333;

/// A RESULT of one row with one boolean column, `[applied]`, that is true.
const APPLIED: &[u8] = b"\0\0\0\x02\0\0\0\x01\0\0\0\x01\0\x01k\0\x01t\0\x09[applied]\0\x04\0\0\0\x01\0\0\0\x01\x01";

pub struct Proxies {
    /// The flags that send a run through them.
    pub flags: String,
    _running: (RunningProxy, Runtime),
}

impl Proxies {
    pub fn new(lab: &Lab, requests: &[RequestRule], responses: &[ResponseRule]) -> Self {
        // The driver dials every node on the first one's port, so one other port is enough to keep it on the proxies.
        let beside = |real: SocketAddr| SocketAddr::new(real.ip(), real.port() + 10_000);
        let nodes = lab.numbers().map(|node| lab.cql_address(node)).map(|real| {
            Node::new(real, beside(real), ShardAwareness::Unaware, Some(requests.to_vec()), Some(responses.to_vec()))
        });
        let runtime = Runtime::new().unwrap();
        let running = runtime.block_on(Proxy::new(nodes).run()).unwrap();
        Self {
            flags: format!("--nodes {} --set payload={PAYLOAD}", beside(lab.cql_address(1))),
            _running: (running, runtime),
        }
    }
}

fn a_write(share: f64) -> Condition {
    let payload = Condition::BodyContainsCaseSensitive(PAYLOAD.to_be_bytes().into());
    Condition::RequestOpcode(RequestOpcode::Execute).and(payload).and(Condition::RandomWithProbability(share))
}

fn an_answer(share: f64) -> Condition {
    Condition::BodyContainsCaseSensitive((*b"[applied]").into()).and(Condition::RandomWithProbability(share))
}

fn timeout() -> DbError {
    DbError::WriteTimeout { consistency: Consistency::Serial, received: 0, required: 2, write_type: WriteType::Cas }
}

/// The node never sees the write, and the client hears nothing or a timeout.
pub fn swallow_writes(share: f64) -> [RequestRule; 2] {
    [RequestReaction::drop_frame(), RequestReaction::forge_with_error(timeout())]
        .map(|reaction| RequestRule(a_write(share / 2.0), reaction))
}

/// The node has answered, and the client hears nothing or a timeout.
pub fn hide_answers(share: f64) -> [ResponseRule; 2] {
    let to_timeout =
        Arc::new(|frame: ResponseFrame| ResponseFrame::forged_error(frame.params, timeout(), None).unwrap());
    [ResponseReaction::drop_frame(), ResponseReaction::transform_frame(to_timeout)]
        .map(|reaction| ResponseRule(an_answer(share / 2.0), reaction))
}

/// Answers `[applied]=true` without forwarding.
pub fn lie(share: f64) -> [RequestRule; 1] {
    let applied = |request: scylla_proxy::RequestFrame| {
        ResponseFrame::new(request.params.for_response(), ResponseOpcode::Result, bytes::Bytes::from_static(APPLIED))
    };
    [RequestRule(a_write(share), RequestReaction::forge_response(Arc::new(applied)))]
}
