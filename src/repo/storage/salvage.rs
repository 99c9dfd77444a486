//! Getting at what is left after an object was damaged.

use anyhow::Result;
use gix::ObjectId;

use crate::repo::Repo;

impl Repo {
    /// Moves a damaged loose object to the state folder. Git never replaces an object that it has.
    pub fn set_aside(&self, id: ObjectId) -> Result<()> {
        let objects = self.gix().objects.store_ref().path().to_owned();
        let path = gix::odb::loose::Store::at(objects, id.kind()).object_path(&id);
        if path.exists() {
            let folder = self.state_dir().join("damaged");
            std::fs::create_dir_all(&folder)?;
            std::fs::rename(path, folder.join(id.to_string()))?;
        }
        Ok(())
    }

    /// The blobs that no ref reaches. Git lists them even while it fails over missing objects.
    pub fn unreachable_blobs(&self) -> Result<Vec<ObjectId>> {
        let mut git = self.git();
        git.args(["fsck", "--unreachable", "--connectivity-only", "--no-progress"]);
        let listing = git.env("LC_ALL", "C").output()?.stdout;
        let listing = String::from_utf8_lossy(&listing);
        Ok(listing
            .lines()
            .filter_map(|it| it.strip_prefix("unreachable blob ")?.parse().ok())
            .collect())
    }
}
