//! What an operator puts around `serve`: Prometheus' parser, systemd, and a proxy that inspects TLS.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use beltline::sandbox::world::WRITER;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::shop::live::Live;
use crate::shop::{SMALLEST, line};
use crate::tools::Home;

/// All that a command printed. It must succeed.
fn said(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[tokio::test]
async fn prometheus_own_parser_reads_every_series_even_with_quotes_in_a_stations_name() {
    const COLUMN: &str = r#"Say "hi" \ go"#;
    const READ: &str = "import sys; from prometheus_client.parser import text_string_to_metric_families as read; \
        [print(f.type, s.name, *s.labels.values(), sep='|') for f in read(sys.argv[1]) for s in f.samples]";
    for with_names in ["false", "true"] {
        let mut shop =
            Live::new(&line(&format!("- {{ column: '{COLUMN}', run: 'true', pass: Done }}"))).await;
        shop.serve_webhooks(&[("BELTLINE_METRICS_NAMES", with_names)]).await;
        let card = shop.file_card(WRITER, "Try");
        shop.drop_in(card, COLUMN);
        shop.reaches(card, "Done").await;
        let metrics = shop.metrics().await;
        let read = said(Home::fresh().command("python").args(["-c", READ, &metrics]));
        assert_eq!(read.lines().count(), metrics.lines().filter(|it| !it.starts_with('#')).count());
        assert!(!read.contains("unknown|"), "{read}");
        assert!(
            read.contains("histogram|beltline_event_to_dispatch_seconds_bucket|+Inf"),
            "{read}"
        );
        let named = format!("counter|beltline_runs_total|sandbox/app|{COLUMN}|\n");
        assert_eq!(read.contains(&named), with_names == "true", "{read}");
    }
}

#[test]
fn systemd_finds_no_fault_in_the_unit_and_rates_its_exposure_at_most_1_5_of_10() {
    let home = Home::fresh();
    let unit = include_str!("../../deploy/beltline.service")
        .replace("/usr/local/bin/beltline", env!("CARGO_BIN_EXE_beltline"));
    fs::write(home.path().join("beltline.service"), unit).unwrap();
    let analyze = |arguments: &[&str]| {
        said(home.command("systemd-analyze").args(arguments).arg("./beltline.service"))
    };
    let findings = analyze(&["verify"]);
    assert!(!findings.contains("beltline"), "{findings}");
    analyze(&["security", "--offline=true", "--threshold=15"]);
}

#[tokio::test]
async fn a_proxy_that_inspects_tls_is_trusted_only_with_its_root_in_the_ca_file() {
    let home = Home::fresh();
    for certificate in [
        "-subj /CN=root -keyout root.key -out root.pem",
        "-subj /CN=proxy -keyout proxy.key -out proxy.pem -CA root.pem -CAkey root.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let request =
            format!("req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 {certificate}");
        said(home.command("openssl").args(request.split_whitespace()));
    }
    let shop = Live::new(SMALLEST).await;
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, "In Progress");
    let sandbox = shop.sandbox.url().replace("http://", "");
    let proxy = inspecting_proxy(&home, sandbox.clone()).await;
    let mut tick = shop.beltline(&["tick", "--dry-run"]);
    // The sandbox speaks no TLS, so only the proxy can answer.
    tick.env("BELTLINE_API_URL", format!("https://{sandbox}")).env("HTTPS_PROXY", proxy);

    let refused = tick.output().await.unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("UnknownIssuer"), "{refused:?}");
    assert!(shop.requests().is_empty());
    let trusted = tick.arg("--ca-file").arg(home.path().join("root.pem")).output().await.unwrap();
    assert!(String::from_utf8_lossy(&trusted.stdout).contains("#1 would:"), "{trusted:?}");
}

/// Answers `CONNECT` for the sandbox alone, and ends the TLS itself. Returns its address.
async fn inspecting_proxy(home: &Home, sandbox: String) -> String {
    let certificate = CertificateDer::from_pem_file(home.path().join("proxy.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(home.path().join("proxy.key")).unwrap();
    #[expect(deprecated, reason = "ring is the only provider that is built")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let tls = TlsAcceptor::from(Arc::new(config.with_single_cert(vec![certificate], key).unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (tls, sandbox) = (tls.clone(), sandbox.clone());
            tokio::spawn(async move {
                let (mut client, mut head) = (BufReader::new(client), String::new());
                while client.read_line(&mut head).await? > "\r\n".len() {}
                assert!(head.starts_with(&format!("CONNECT {sandbox} ")), "{head}");
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                let mut client = tls.accept(client).await?;
                tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(sandbox).await?)
                    .await
            });
        }
    });
    address
}
