use super::*;

const KEY: &str = "quiet-river";
const RANDOM: &str = "r8Tq2LmZ7vXw41KpA9";

fn scrubber_for(target: &Config) -> Scrubber {
    let scrubber = Scrubber::default();
    register_secrets(target, &scrubber);
    scrubber
}

fn with_variable(name: &str, value: &str) -> Scrubber {
    scrubber_for(&Config { env: [(name.to_owned(), value.to_owned())].into(), ..Config::default() })
}

fn with_command(line: &str) -> Scrubber {
    scrubber_for(&Config { command: shlex::split(line).unwrap(), ..Config::default() })
}

#[test]
fn secrets_are_found_in_the_command_the_url_and_cookies() {
    let file = r#"
        command = ["app", "--api-key", "first-value", "--token=second-value", "--db=pg://me:th%21rd@db", "--mode", "read-only"]
        url = "https://host.invalid/0123456789abcdefghij/mcp"
        headers = { Cookie = "theme=dark; sid=fifth-value" }
    "#;
    let scrubber = scrubber_for(&Config::from_toml(file, "t.toml").unwrap());
    let shown = scrubber.text("first-value second-value th!rd 0123456789abcdefghij fifth-value read-only dark");
    assert_eq!(shown, "{secret} {secret} {secret} {secret} {secret} read-only dark");
}

#[test]
fn a_secret_within_a_word_or_a_variable_is_hidden_and_the_rest_stays() {
    let forms = [
        "Authorization: Bearer @",
        "Authorization:Bearer @",
        "--header=X-Api-Key:@",
        "https://host.invalid/mcp?profile=main&api_key=@&page=2",
        "postgres://shop:@@db.invalid/orders",
        "jdbc:sqlserver://db.invalid;user=shop;password=@",
        "Server=db;User Id=sa;Password=@;Encrypt=true",
        "host=db password=@ dbname=orders",
        r#"{"servers": [{"region": "north", "apiKey": "@"}]}"#,
        r#"{"headers": "{\"Authorization\": \"Bearer @\"}"}"#,
        "PGPASSWORD=@ exec server --verbose",
        "server --client-secret @ --verbose",
        "user: shop\npassword: @\nport: 5432",
    ];
    for form in forms {
        let text = form.replacen('@', KEY, 1);
        for scrubber in [with_variable("SETTINGS", &text), with_command(&shlex::try_join(["app", &text]).unwrap())] {
            assert_eq!(scrubber.text(&text), form.replacen('@', "{secret}", 1));
        }
    }
}

#[test]
fn a_key_is_known_by_its_looks() {
    assert_eq!(with_command(&format!("app {RANDOM}")).text(RANDOM), "{secret}");
    for key in [RANDOM, "550e8400-e29b-41d4", "hunter2hunter2", "Tr0ub4dor&3"] {
        assert_eq!(with_variable("SHOP", key).text(key), "{secret}");
    }
}

#[test]
fn each_line_of_a_secret_is_hidden() {
    let key = format!("-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{KEY}\n-----END PRIVATE KEY-----\n");
    let in_json = serde_json::json!({"private_key": key}).to_string();
    for value in [&key, &in_json, &key.replace('\n', "\\n")] {
        assert_eq!(with_variable("SIGNING", value).text(&format!("  {RANDOM}\r\n  {KEY}")), "  {secret}\r\n  {secret}");
    }
}

#[test]
fn what_is_no_secret_stays_readable() {
    let variables = [
        ("NODE_ENV", "production"),
        ("AUTH_MODE", "client_credentials"),
        ("USE_AUTH", "false"),
        ("SORT_KEY", "priority"),
        ("MAX_TOKENS", "4096"),
        ("AUTHOR", "somebody"),
        ("MODEL", "gpt-4o-mini"),
        ("TZ", "America/New_York"),
        ("TOKEN_URL", "https://login.invalid/oauth2/token"),
        ("JIRA_URL", "http://127.0.0.1:8099/jira"),
        ("DATA", "/srv/shop2024data/orders.db"),
        ("GOOGLE_APPLICATION_CREDENTIALS", env!("CARGO_MANIFEST_DIR")),
    ];
    for (name, value) in variables {
        assert_eq!(with_variable(name, value).text(value), value);
    }
    let line = "npx @shop/token-server@1.2.3 app.auth:create_app --auth oauth --no-token stdio --key-file keys.json \
                https://cdn.invalid/@shop/server@1.2.3";
    assert_eq!(with_command(line).text(line), line);
}
