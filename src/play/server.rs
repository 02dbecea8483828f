//! Serves the page from the binary, and carries its messages over a WebSocket.
//!
//! Invariant: it listens on loopback alone, and answers only a request that names it as its host and comes from no other
//! origin. The user may name one proxy, whose host and origin then count as its own. The socket also needs the key in
//! the printed address, which keeps out the computer's other users.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use tungstenite::handshake::client::generate_key;
use tungstenite::handshake::derive_accept_key;
use tungstenite::http::Uri;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Message, WebSocket};

use super::Event;

const SCRIPT: &str = "text/javascript";
const FILES: [(&str, &str, &str); 8] = [
    ("/", "text/html", include_str!("page/index.html")),
    ("/style.css", "text/css", include_str!("page/style.css")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/input.js", SCRIPT, include_str!("page/input.js")),
    ("/output.js", SCRIPT, include_str!("page/output.js")),
    ("/panels.js", SCRIPT, include_str!("page/panels.js")),
    ("/protocol.js", SCRIPT, include_str!("page/protocol.js")),
];

/// For the head of a request, and for a message from the page.
const MOST_BYTES: usize = 64 * 1024;
const MOST_HEADERS: usize = 64;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);

/// The address at which another server on this computer shows the page.
#[derive(Clone)]
pub struct Proxy {
    host: String,
    origin: String,
    page: String,
}

impl std::str::FromStr for Proxy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const WANTED: &str = "give an address such as https://example.com/proxy/8000/, with no user and no query";
        let address: Uri = text.parse().map_err(|_| WANTED)?;
        let (scheme, usual_port) = match address.scheme_str() {
            Some("http") => ("http", ":80"),
            Some("https") => ("https", ":443"),
            _ => return Err(WANTED),
        };
        let host = address.authority().ok_or(WANTED)?.as_str().to_lowercase();
        if host.contains('@') || address.query().is_some() {
            return Err(WANTED);
        }
        // A browser leaves that out.
        let host = host.strip_suffix(usual_port).unwrap_or(&host).to_owned();
        let origin = format!("{scheme}://{host}");
        Ok(Self { page: format!("{origin}{}/", address.path().trim_end_matches('/')), host, origin })
    }
}

#[derive(Clone)]
struct Server {
    port: u16,
    proxy: Option<Proxy>,
    key: String,
    events: Sender<Event>,
}

/// Serves until the process ends, and gives the page's address. Port 0 takes any that is free.
pub fn serve(port: u16, proxy: Option<Proxy>, events: Sender<Event>) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let key = generate_key().replace(|letter: char| !letter.is_ascii_alphanumeric(), "");
    let port = listener.local_addr()?.port();
    let page = proxy.as_ref().map_or(format!("http://127.0.0.1:{port}/"), |proxy| proxy.page.clone());
    let address = format!("{page}?key={key}");
    let server = Server { port, proxy, key, events };
    std::thread::spawn(move || {
        for (number, stream) in (1..).zip(listener.incoming().flatten()) {
            let server = server.clone();
            // A connection that breaks concerns nobody else.
            _ = std::thread::Builder::new().spawn(move || server.answer(stream, number));
        }
    });
    Ok(address)
}

impl Server {
    fn answer(&self, mut stream: TcpStream, number: u64) -> io::Result<()> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(HEAD_TIMEOUT))?;
        let head = read_head(&mut stream)?;
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if !request.parse(&head).is_ok_and(|status| status.is_complete()) {
            return refuse(stream, "400 Bad Request");
        }
        let header = |name: &str| {
            request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
        };
        // A browser leaves out port 80.
        let port = if self.port == 80 { String::new() } else { format!(":{}", self.port) };
        let has_host = |host: &str| header("Host") == Some(host.as_bytes());
        let has_origin = |origin: &str| header("Origin").is_none_or(|given| given == origin.as_bytes());
        let own =
            ["127.0.0.1", "localhost"].into_iter().map(|name| format!("{name}{port}")).find(|host| has_host(host));
        // Some proxies pass their host on, and others put ours in its place.
        let is_proxied = |proxy: &Proxy| (own.is_some() || has_host(&proxy.host)) && has_origin(&proxy.origin);
        let is_direct = own.as_ref().is_some_and(|host| has_origin(&format!("http://{host}")));
        if !is_direct && !self.proxy.as_ref().is_some_and(is_proxied) {
            return refuse(stream, "403 Forbidden");
        }
        if request.method != Some("GET") {
            return refuse(stream, "405 Method Not Allowed");
        }
        let target = request.path.unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        match (FILES.iter().find(|file| file.0 == path), header("Sec-WebSocket-Key")) {
            (Some((_, kind, body)), _) => respond(stream, "200 OK", kind, body),
            _ if path != "/socket" => refuse(stream, "404 Not Found"),
            (_, Some(key)) if query.strip_prefix("key=") == Some(&self.key) => self.talk(stream, key, number),
            _ => refuse(stream, "403 Forbidden"),
        }
    }

    /// The page asks, and waits for each answer.
    fn talk(&self, mut stream: TcpStream, key: &[u8], page: u64) -> io::Result<()> {
        let upgrade = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade";
        stream
            .write_all(format!("{upgrade}\r\nSec-WebSocket-Accept: {}\r\n\r\n", derive_accept_key(key)).as_bytes())?;
        stream.set_read_timeout(None)?;
        let limits = WebSocketConfig::default().max_message_size(Some(MOST_BYTES)).max_frame_size(Some(MOST_BYTES));
        let mut socket = WebSocket::from_raw_socket(stream, Role::Server, Some(limits));
        _ = self.events.send(Event::Opened(page));
        while let Ok(message) = socket.read() {
            let Message::Text(text) = message else { continue };
            let Ok(request) = serde_json::from_str(text.as_str()) else { break };
            let (reply, answer) = channel();
            _ = self.events.send(Event::Asked { page, request, reply });
            if !answer.recv().is_ok_and(|bytes| socket.send(Message::binary(bytes)).is_ok()) {
                break;
            }
        }
        _ = socket.close(None);
        _ = self.events.send(Event::Closed(page));
        Ok(())
    }
}

/// Up to the empty line, or as much as is allowed.
fn read_head(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut part = [0; 4096];
    while head.len() < MOST_BYTES && memchr::memmem::find(&head, b"\r\n\r\n").is_none() {
        match stream.read(&mut part)? {
            0 => break,
            count => head.extend_from_slice(&part[..count]),
        }
    }
    Ok(head)
}

fn refuse(stream: TcpStream, status: &str) -> io::Result<()> {
    respond(stream, status, "text/plain", status)
}

fn respond(mut stream: TcpStream, status: &str, kind: &str, body: &str) -> io::Result<()> {
    let lines = [
        &format!("HTTP/1.1 {status}"),
        &format!("Content-Type: {kind}; charset=utf-8"),
        &format!("Content-Length: {}", body.len()),
        "Content-Security-Policy: default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options: nosniff",
        "Referrer-Policy: no-referrer",
        "Cache-Control: no-store",
        "Connection: close",
        "",
        body,
    ];
    stream.write_all(lines.join("\r\n").as_bytes())
}
