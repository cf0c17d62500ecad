//! `init --serverless` and `tick`, as a person runs them.

use std::fs;

use beltline::config::FILE;
use beltline::init::serverless::PATH;
use beltline::reconcile::Settings;
use beltline::sandbox::world::{ADMIN, Caller, WRITER};
use serde_json::Value;
use tempfile::TempDir;

use crate::shop::live::Live;
use crate::shop::{SMALLEST, Shop};

const PIN: &str = "acme/beltline@1111111111111111111111111111111111111111";
const INIT: [&str; 5] = ["init", "--serverless", "--yes", "--source", PIN];

struct Person {
    live: Live,
    checkout: TempDir,
}

impl Person {
    async fn with_board(owner: &str) -> Self {
        let factory = SMALLEST.replace("sandbox/1", &format!("{owner}/1"));
        let (live, checkout) = (Live::new(&factory).await, TempDir::new().unwrap());
        git2::Repository::init(checkout.path()).unwrap();
        fs::create_dir(checkout.path().join(".github")).unwrap();
        fs::write(checkout.path().join(FILE), factory).unwrap();
        Self { live, checkout }
    }

    /// What the command printed, as an error if it failed.
    async fn run(&self, who: Caller, arguments: &[&str]) -> Result<String, String> {
        let token = self.live.world().user_token(who);
        let repository = self.live.world().repos[&self.live.repo].full_name.clone();
        let mut command = self.live.beltline(arguments);
        command.args(["--repo", &repository]).current_dir(self.checkout.path());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("GH_TOKEN", token);
        command
            .env("BELTLINE_HOST", self.live.sandbox.url())
            .env("BELTLINE_HOME", self.live.folder.path());
        let output =
            command.envs(self.live.board_token.iter().map(|it| ("BELTLINE_BOARD_TOKEN", it)));
        let output = output.output().await.unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() { Ok(text) } else { Err(text) }
    }

    fn workflow(&self) -> String {
        fs::read_to_string(self.checkout.path().join(PATH)).unwrap_or_default()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_key_goes_to_an_environment_of_the_default_branch_and_sync_keeps_a_persons_edits() {
    let person = Person::with_board("sandbox").await;
    let told = person.run(ADMIN, &INIT).await.unwrap();
    assert!(told.contains("8640 Actions minutes") && told.contains("$51.84"), "{told}");
    {
        let world = person.live.world();
        let environment = world.environment(ADMIN, person.live.repo, "beltline").unwrap();
        assert_eq!(environment.branches, Some(vec!["main".into()]));
        assert_eq!(
            environment.secrets["BELTLINE_PRIVATE_KEY"],
            person.live.sandbox.app_key().pem()
        );
        assert!(world.repos[&person.live.repo].secrets.is_empty());
    }
    assert!(person.workflow().contains("environment: beltline"));

    let edited = person.workflow().replace("[Beltline]", "[Beltline, CI]");
    fs::write(person.checkout.path().join(PATH), &edited).unwrap();
    person.run(ADMIN, &INIT).await.unwrap();
    person.run(ADMIN, &["sync", "--source", &PIN.replace('1', "2")]).await.unwrap();
    assert_eq!(person.workflow(), edited.replace(&"1".repeat(40), &"2".repeat(40)));
}

#[tokio::test(flavor = "multi_thread")]
async fn with_no_environments_the_secrets_are_the_repositorys_and_the_person_is_told() {
    let person = Person::with_board("writer").await;
    person.live.world().put_on_free_plan(WRITER.account());
    let told = person.run(WRITER, &INIT).await.unwrap();
    assert!(told.contains("any branch can read them") && told.contains("1440 Actions"), "{told}");
    let names =
        Vec::from_iter(person.live.world().repos[&person.live.repo].secrets.keys().cloned());
    assert_eq!(names, ["BELTLINE_APP_ID", "BELTLINE_BOARD_TOKEN", "BELTLINE_PRIVATE_KEY"]);
    assert!(person.workflow().contains("3-59/30") && !person.workflow().contains("environment:"));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_key_is_stored_without_an_admin_or_in_an_environment_that_other_branches_can_use() {
    let person = Person::with_board("sandbox").await;
    let repo = person.live.repo;
    assert!(person.run(WRITER, &INIT).await.unwrap_err().contains("only an admin"));
    let too_often = person.run(ADMIN, &["init", "--serverless", "--every", "1m"]).await;
    assert!(too_often.unwrap_err().contains("choose 5m"));
    person.live.world().put_environment(ADMIN, repo, "beltline", true).unwrap();
    person.live.world().admit_branch(ADMIN, repo, "beltline", "beltline/*").unwrap();
    assert!(person.run(ADMIN, &INIT).await.unwrap_err().contains("is open to `beltline/*` too"));

    let world = person.live.world();
    assert!(world.environment(ADMIN, repo, "beltline").unwrap().secrets.is_empty());
    assert!(world.repos[&repo].secrets.is_empty() && person.workflow().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn tick_prints_its_findings_as_json() {
    let person = Person::with_board("writer").await;
    person.live.drop_in(person.live.file_card(WRITER, "Build it"), "In Progress");
    let told = person.run(WRITER, &["tick", "--dry-run", "--json"]).await.unwrap();
    let found = &serde_json::from_str::<Value>(&told).unwrap()[0];
    assert!(
        found["repository"] == "writer/app" && found["issue"] == 1 && found["kind"] == "write",
        "{told}"
    );
}

#[tokio::test(start_paused = true)]
async fn passes_that_remember_nothing_stop_a_withdrawn_run_and_take_a_card_to_done() {
    for owner in ["sandbox/1", "writer/1"] {
        let shop = Shop::closed(&SMALLEST.replace("sandbox/1", owner));
        let pass = async || {
            shop.after("30m").await;
            shop.connect(Settings { clean_start: true, ..Settings::default() }).await.tick().await;
        };
        let (card, withdrawn) =
            (shop.card_in("In Progress").await, shop.card_in("In Progress").await);
        pass().await;
        shop.build(card, "work.txt", "done").await;
        shop.drag(withdrawn, "Todo").await;
        pass().await;
        assert_eq!(shop.column(card), "Review");
        let is_stopped = shop.is_cancelled(shop.run(withdrawn));
        shop.merge(card).await;
        pass().await;
        assert_eq!((shop.column(card).as_str(), is_stopped), ("Done", true));
    }
}
