//! Where a remote's forge is, which kind it is, and the token for it.

use std::process::{Command, Stdio};

use anyhow::Result;
use gix::url::Scheme;

use super::http::Client;
use crate::forge::ForgeKind;
use crate::repo::Repo;
use crate::text::{hinted, printable};

/// It comes from the remote alone, so that no variable can send a token elsewhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The scheme, host and port.
    pub(super) site: String,
    /// With the port, if there is one.
    pub(super) host: String,
    /// Such as `owner/name`.
    pub(super) project: String,
}

impl Address {
    pub fn of(repo: &Repo, remote: &str) -> Result<Self> {
        let rewritten = repo.git_output(["remote", "get-url", "--", remote])?;
        let configured = repo.config(&format!("remote.{remote}.url")).unwrap_or_default();
        let mut known = [rewritten, configured].into_iter().filter_map(|url| Self::parse(&url));
        known.next().ok_or_else(|| {
            hinted(
                format!("the remote {} is not on a forge", printable(remote)),
                "give --remote NAME",
            )
        })
    }

    fn parse(url: &str) -> Option<Self> {
        let url = gix::Url::try_from(url).ok()?;
        let (scheme, port) = match url.scheme {
            Scheme::Http => ("http", url.port),
            Scheme::Https => ("https", url.port),
            Scheme::Ssh | Scheme::Git => ("https", None),
            _ => return None,
        };
        let name = url.host()?.to_ascii_lowercase();
        let name = match name.as_str() {
            "ssh.github.com" | "www.github.com" => "github.com",
            "altssh.gitlab.com" => "gitlab.com",
            name => name,
        };
        let host = port.map_or(name.into(), |port| format!("{name}:{port}"));
        let path = url.path.to_string();
        let project = path.trim_matches('/').trim_end_matches(".git").to_owned();
        Some(Self { site: format!("{scheme}://{host}"), host, project })
    }

    /// Another project on the same forge.
    pub fn with_project(self, project: String) -> Self {
        Self { project, ..self }
    }

    pub fn owner(&self) -> &str {
        self.project.rsplit('/').nth(1).unwrap_or_default()
    }

    /// The folder that the forge is served from, the owner and the name.
    pub(super) fn parts(&self) -> Result<(&str, &str, &str)> {
        let (rest, name) = self.project.rsplit_once('/').ok_or_else(|| {
            let message =
                format!("{} does not name an owner and a repository", printable(&self.project));
            hinted(message, "check the remote's address, and --forge")
        })?;
        let (folder, owner) = rest.rsplit_once('/').unwrap_or(("", rest));
        Ok((folder, owner, name))
    }

    /// For the public forges.
    pub fn known_kind(&self) -> Option<ForgeKind> {
        match self.host.as_str() {
            "github.com" => Some(ForgeKind::Github),
            "gitlab.com" => Some(ForgeKind::Gitlab),
            "codeberg.org" | "gitea.com" => Some(ForgeKind::Gitea),
            host => host.ends_with(".ghe.com").then_some(ForgeKind::Github),
        }
    }

    /// Gitea and Forgejo tell their version to anybody. The question carries no token.
    pub fn answers_as_gitea(&self) -> bool {
        let ask = |root| Client::new(root, None).get::<serde_json::Value>("/version");
        self.gitea_root().and_then(ask).is_ok_and(|reply| reply["version"].is_string())
    }

    pub(super) fn gitea_root(&self) -> Result<String> {
        let folder = self.parts()?.0;
        Ok(format!("{}/{folder}{}api/v1", self.site, if folder.is_empty() { "" } else { "/" }))
    }

    pub(super) fn token(&self, kind: ForgeKind) -> Result<String> {
        let host = self.host.as_str();
        let from_client = || match kind {
            ForgeKind::Github => printed_by("gh", &["auth", "token", "--hostname", host]),
            ForgeKind::Gitlab => printed_by("glab", &["config", "get", "token", "--host", host]),
            ForgeKind::Gitea => None,
        };
        token_in_variables(kind).or_else(from_client).ok_or_else(|| {
            let hint = match kind {
                ForgeKind::Github => "set GITHUB_TOKEN, or run `gh auth login`",
                ForgeKind::Gitlab => {
                    "set GITLAB_TOKEN to one with the scope `api`, or run `glab auth login`"
                }
                ForgeKind::Gitea => "set GITEA_TOKEN",
            };
            hinted(format!("there is no token for {host}"), hint)
        })
    }
}

pub fn has_token_variable(kind: ForgeKind) -> bool {
    token_in_variables(kind).is_some()
}

fn token_in_variables(kind: ForgeKind) -> Option<String> {
    let names: &[&str] = match kind {
        ForgeKind::Github => &["GITHUB_TOKEN", "GH_TOKEN"],
        ForgeKind::Gitlab => &["GITLAB_TOKEN"],
        ForgeKind::Gitea => &["GITEA_TOKEN", "FORGEJO_TOKEN"],
    };
    let values = names.iter().filter_map(|name| std::env::var(name).ok());
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

/// `None` if the client is not installed, or is not logged in.
fn printed_by(client: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(client).args(arguments).stdin(Stdio::null()).output().ok()?;
    let token = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (output.status.success() && !token.is_empty()).then_some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_comes_from_the_remotes_url() {
        for (url, expected) in [
            ("git@github.com:a/b.git", "https://github.com a/b"),
            ("ssh://git@ssh.github.com:443/a/b.git", "https://github.com a/b"),
            ("ssh://git@forge.invalid:2222/a/b", "https://forge.invalid a/b"),
            ("https://ci:secret@Forge.invalid:8443/a/b/c.git/", "https://forge.invalid:8443 a/b/c"),
            ("http://127.0.0.1:3000/a/b.git", "http://127.0.0.1:3000 a/b"),
            ("file:///a/b.git", ""),
            ("../b.git", ""),
        ] {
            let found = Address::parse(url).map(|it| format!("{} {}", it.site, it.project));
            assert_eq!(found.unwrap_or_default(), expected, "{url}");
        }
        let in_folder = Address::parse("https://forge.invalid/git/a/b.git").unwrap();
        assert_eq!(in_folder.gitea_root().unwrap(), "https://forge.invalid/git/api/v1");
    }
}
