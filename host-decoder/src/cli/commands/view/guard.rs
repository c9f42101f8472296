//! Who may ask. A trace holds the kernel's data, and any page in the browser can aim at loopback.

use std::net::SocketAddr;

use hyper::HeaderMap;

/// Why a request is refused, if it is.
pub fn refusal(headers: &HeaderMap, is_page: bool) -> Option<&'static str> {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header("host").unwrap_or("");
    // Any port, for the sake of `ssh -L`. Another name may be a stranger's that now resolves to loopback.
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost", "[::1]"].contains(&name)
        || headers.get_all("host").iter().count() > 1
    {
        Some("the Host header does not name this machine's loopback interface")
    } else if header("origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        Some("the Origin header names another site")
    } else if !is_page
        && header("sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site))
    {
        Some("the request comes from another site")
    } else {
        None
    }
}

/// Whether the other end of a connection is known to be another user's, and not root's.
pub fn is_a_strangers(peer: SocketAddr, own: SocketAddr) -> bool {
    let table = ["/proc/net/tcp", "/proc/net/tcp6"]
        .map(|path| std::fs::read_to_string(path).unwrap_or_default())
        .concat();
    owner(&table, peer.port(), own.port())
        .is_some_and(|user| ![0, rustix::process::geteuid().as_raw()].contains(&user))
}

/// The user of the socket that goes from one port to another.
fn owner(table: &str, from: u16, to: u16) -> Option<u32> {
    let ports = [from, to].map(|port| format!(":{port:04X}"));
    table.lines().find_map(|line| {
        let columns = Vec::from_iter(line.split_whitespace());
        let is_established = *columns.get(3)? == "01";
        (is_established && columns[1].ends_with(&ports[0]) && columns[2].ends_with(&ports[1]))
            .then(|| columns.get(7)?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    #[test]
    fn a_connections_owner_is_found_by_its_ports() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let [from, to] =
            [stream.local_addr(), stream.peer_addr()].map(|address| address.unwrap().port());
        let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
        assert_eq!(super::owner(&table, from, to), Some(rustix::process::geteuid().as_raw()));
        assert_eq!(super::owner(&table, from, from), None);
    }
}
