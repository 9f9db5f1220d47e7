//! Hosts, other sites and the token.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Server, specs};

#[test]
fn a_foreign_host_is_refused_on_every_route() {
    let server = Server::start(&["--allow-host=paratime,lab.example"]);
    for host in ["localhost:8080", "LOCALHOST", "127.0.0.1", "[::1]:8080", "paratime:8080", "Lab.example"] {
        assert_eq!(server.with("host", host).get("/v1/jobs").status, 200, "{host}");
    }
    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1"] {
        for path in ["/v1/jobs", "/healthz", "/metrics", "/openapi.json", "/docs/", "/nothing"] {
            server.with("host", host).get(path).problem(403, "foreign-host");
        }
    }
}

#[test]
fn a_page_of_another_site_cannot_write() {
    let server = Server::start(&[]);
    let id = server.submit(&specs::endless());
    for page in [server.with("sec-fetch-site", "cross-site"), server.with("origin", "http://other.example")] {
        for reply in [page.post(&specs::tiny()), page.cancel(&id), page.delete(&id)] {
            reply.problem(403, "cross-site");
        }
    }
    for form in ["text/plain", "application/x-www-form-urlencoded", "text/plain; a=application/json"] {
        server.with("content-type", form).post(&specs::tiny()).problem(415, "not-json");
    }
    assert_eq!(server.list("status=cancelled"), json!([]));
    let own_page = server.with("origin", &format!("http://{}", server.address));
    own_page.with("content-type", "Application/JSON; charset=utf-8").solve(&specs::tiny());
}

#[test]
fn beyond_loopback_a_token_is_made_kept_and_required() {
    let flags = ["--listen=0.0.0.0:0", "--token="];
    let mut server = Server::start(&flags);
    let file = server.data().join("token");
    let token = fs::read_to_string(&file).unwrap().trim().to_owned();
    assert_eq!((token.len(), file.metadata().unwrap().permissions().mode() & 0o777), (64, 0o600));
    assert!(server.log().iter().all(|line| !line.to_string().contains(&token)));

    server.restart(&flags);
    for wrong in ["Bearer ", &format!("Bearer {}", &token[1..]), &format!("Basic {token}"), &token] {
        server.with("authorization", wrong).post(&specs::tiny()).problem(401, "unauthorized");
    }
    server
        .with("authorization", &format!("Bearer {token}"))
        .with("host", "lab.example")
        .solve(&specs::tiny());
}

#[test]
fn a_given_token_guards_every_operation_that_the_document_says_it_does() {
    let server = Server::start(&["--token=open-sesame"]);
    let document = server.get("/openapi.json").json(200);
    let mut open = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let reply = server.try_send(&method.to_uppercase(), &path.replace(['{', '}'], ""), ()).unwrap();
            if operation["security"].is_null() {
                reply.problem(401, "unauthorized");
                assert_eq!(reply.header("www-authenticate"), "Bearer");
            } else {
                open.push((path.as_str(), reply.status));
            }
        }
    }
    assert_eq!(open, [("/healthz", 200)]);
    server.with("authorization", "bearer open-sesame").solve(&specs::tiny());
    assert!(!server.data().join("token").exists());
}

#[test]
fn the_dashboard_opens_without_the_token_and_its_cookie_can_only_read() {
    let server = Server::start(&["--token=open;sesame"]);
    let page = server.get("/");
    assert!(page.text.contains("<title>Paratime") && !page.text.contains("//"));
    assert!(page.header("content-security-policy").starts_with("default-src 'self';"));

    let link = server.with("cookie", "other=1; paratime_token=open%3Bsesame");
    assert_eq!(link.list(""), json!([]));
    link.post(&specs::tiny()).problem(401, "unauthorized");
    server.with("cookie", "paratime_token=open").get("/v1/jobs").problem(401, "unauthorized");
}
