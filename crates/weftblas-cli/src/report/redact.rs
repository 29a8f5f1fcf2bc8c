//! Taking paths and the user's name out of text that is to be shared.

use std::env;
use std::path::{Path, PathBuf};

const PATH: &str = "[path]";
const USER: &str = "[user]";
const SEPARATORS: [char; 2] = ['/', '\\'];

pub struct Redactor {
    /// Known folders, longest first. Only these can be found whole if they have spaces.
    folders: Vec<String>,
    users: Vec<String>,
}

impl Redactor {
    pub fn from_env() -> Self {
        let named = ["WEFT_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"].map(env::var_os);
        let usual = [
            env::home_dir(),
            env::current_dir().ok(),
            Some(env::temp_dir()),
        ];
        let folders = named
            .map(|name| name.map(PathBuf::from))
            .into_iter()
            .chain(usual);
        let home = env::home_dir();
        let home_name = (home.as_deref().and_then(Path::file_name)).map(Into::into);
        let users = ["USER", "LOGNAME", "USERNAME"].map(env::var_os);
        Self::new(
            (folders.flatten()).map(|folder| folder.to_string_lossy().into_owned()),
            (users.into_iter().chain([home_name]).flatten())
                .map(|name| name.to_string_lossy().into_owned()),
        )
    }

    fn new(folders: impl Iterator<Item = String>, users: impl Iterator<Item = String>) -> Self {
        let is_path = |folder: &String| folder.len() > 1 && folder.contains(SEPARATORS);
        let mut folders = Vec::from_iter(folders.filter(is_path));
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.len()));
        let users = users.filter(|name| !name.is_empty()).collect();
        Self { folders, users }
    }

    /// For an error or a compiler's log, in which any word with a slash may be a path.
    pub fn message(&self, text: &str) -> String {
        self.redact(text, |_| true)
    }

    /// For a product's name, which keeps such words as `RX 470/480` and `Mesa/X.org`.
    pub fn name(&self, text: &str) -> String {
        self.redact(text, |before| !before.ends_with(char::is_alphanumeric))
    }

    /// `starts_path` is given what comes before a word's first slash.
    fn redact(&self, text: &str, starts_path: fn(&str) -> bool) -> String {
        let mut text = text.replace(char::is_control, " ");
        for folder in &self.folders {
            text = replace_whole(&text, folder, "/folder");
        }
        let words = text
            .split(' ')
            .map(|word| match word.split_once(SEPARATORS) {
                Some((before, after)) if !after.is_empty() && starts_path(before) => PATH,
                _ => word,
            });
        let text = Vec::from_iter(words).join(" ");
        (self.users.iter()).fold(text, |text, user| replace_whole(&text, user, USER))
    }
}

/// Replaces `old` wherever it is not part of a longer word.
fn replace_whole(text: &str, old: &str, new: &str) -> String {
    let joins = |left: &str, right: &str| {
        left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric)
    };
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(old) {
        let end = start + old.len();
        if !joins(&text[..start], old) && !joins(old, &text[end..]) {
            replaced.extend([&text[done..start], new]);
            done = end;
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_users_go_and_product_names_stay() {
        let folders = [r"C:\Users\Ann Lee", "/", "/srv/my work"].map(String::from);
        let redactor = Redactor::new(folders.into_iter(), ["ann".into(), "".into()].into_iter());
        for (message, redacted) in [
            ("/tmp/x/a.cl:3:1: error:\nno", "[path] error: no"),
            (r"in C:\Users\Ann Lee\a.cl, line 2", "in [path] line 2"),
            ("-I/srv/my work/include cache/a.cl", "[path] [path]"),
            ("ann@box cannot plan_ann", "[user]@box cannot plan_[user]"),
        ] {
            assert_eq!(redactor.message(message), redacted);
        }
        for name in ["RX 470/480/570", "Mesa/X.org", "TAHITI (DRM 2.50.0 / 4.15)"] {
            assert_eq!(redactor.name(name), name);
        }
        assert_eq!(
            redactor.name("3.1 (/opt/sdk) by ann"),
            "3.1 [path] by [user]"
        );
    }
}
