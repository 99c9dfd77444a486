//! Putting man pages and shell completions where they are found.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use serde::Serialize;

use crate::hooks::{Binary, files};
use crate::text::hinted;

/// What the command line has generated from its own definition.
pub struct Manual {
    /// File names and their text.
    pub pages: Vec<(String, Vec<u8>)>,
    pub bash: Vec<u8>,
    pub zsh: Vec<u8>,
    pub fish: Vec<u8>,
}

#[derive(Serialize)]
pub struct InstalledManual {
    /// The folder of the man pages.
    pub man: PathBuf,
    pub bash: PathBuf,
    pub zsh: PathBuf,
    pub fish: PathBuf,
}

/// Without a prefix, pages go beside the binary's folder, where `man` looks by itself, and
/// completions go in the user's data folder, where the shells do.
pub fn install_manual(manual: &Manual, prefix: Option<&Path>) -> Result<InstalledManual> {
    let (man_share, share) = match prefix {
        Some(prefix) => (prefix.join("share"), prefix.join("share")),
        None => {
            let binary = Binary::current()?.path;
            let beside = binary.ancestors().nth(2).context("the binary is not in a folder")?;
            (beside.join("share"), etcetera::choose_base_strategy()?.data_dir())
        }
    };
    let installed = InstalledManual {
        man: man_share.join("man/man1"),
        bash: share.join("bash-completion/completions/git-review"),
        zsh: share.join("zsh/site-functions/_git-review"),
        fish: share.join("fish/vendor_completions.d/git-review.fish"),
    };
    let pages = manual.pages.iter().map(|(name, text)| (installed.man.join(name), text));
    let completions = [
        (installed.bash.clone(), &manual.bash),
        (installed.zsh.clone(), &manual.zsh),
        (installed.fish.clone(), &manual.fish),
    ];
    for (path, text) in pages.chain(completions) {
        files::replace(&path, text, files::PLAIN)
            .map_err(|error| hinted(format!("{error:#}"), "git review manual --prefix ~/.local"))?;
    }
    Ok(installed)
}
