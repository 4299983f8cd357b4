//! The usual places of credentials, which the sandbox shows empty.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const IN_HOME: &[&str] = &[
    ".aws",
    ".azure",
    ".bash_history",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/BraveSoftware",
    ".config/Claude/claude_desktop_config.json",
    ".config/chromium",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".cursor/mcp.json",
    ".docker",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/state/mcpgrill",
    ".m2/settings.xml",
    ".mcp-auth",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    NPMRC,
    ".oci",
    ".password-store",
    ".pgpass",
    ".pki",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
];
const IN_SYSTEM: &[&str] =
    &["/etc/gshadow", "/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/run/credentials", "/run/secrets"];
const NPMRC: &str = ".npmrc";

pub(super) enum Hidden {
    Folder(PathBuf),
    File { path: PathBuf, shown: String },
}

/// Those that exist, in any home: the server's may be a made-up one, beside which the user's own is still there.
pub(super) fn on_host(servers_home: Option<&Path>) -> Vec<Hidden> {
    let others = std::fs::read_dir("/home").into_iter().flatten().flatten().map(|entry| entry.path());
    let homes = others.chain(std::env::home_dir()).chain(servers_home.map(Path::to_owned)).chain(["/root".into()]);
    let named = homes.flat_map(|home| IN_HOME.iter().map(move |name| home.join(name)));
    let own_logins = std::env::var_os("XDG_STATE_HOME").map(|state| Path::new(&state).join("mcpgrill"));
    let named = named.chain(own_logins);
    // A link is followed, so that the file is hidden under both of its names.
    let found = named.chain(IN_SYSTEM.iter().map(PathBuf::from)).filter_map(|path| path.canonicalize().ok());
    let hide = |path: PathBuf| match path.metadata().ok()? {
        found if found.is_dir() => Some(Hidden::Folder(path)),
        found if found.is_file() => Some(Hidden::File { shown: harmless_part(&path), path }),
        _ => None,
    };
    found.collect::<BTreeSet<_>>().into_iter().filter_map(hide).collect()
}

/// `npx` finds what it has fetched only with the same registry and folders.
fn harmless_part(file: &Path) -> String {
    let text = if file.ends_with(NPMRC) { std::fs::read_to_string(file).unwrap_or_default() } else { String::new() };
    let names_a_place = |line: &&str| {
        line.split_once('=').is_some_and(|(key, value)| {
            matches!(key.trim().rsplit(':').next(), Some("registry" | "cache" | "prefix")) && !value.contains('@')
        })
    };
    text.lines().filter(names_a_place).flat_map(|line| [line, "\n"]).collect()
}
