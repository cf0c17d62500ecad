//! The images in the card's text. GitHub signs their addresses for a few minutes, so they are fetched
//! before the worker starts.

use futures_util::future::join_all;

use crate::github::{self, IssueReader};

const MAX_COUNT: usize = 10;
/// As much as the models' providers take in one image.
const MAX_BYTES: usize = 5 << 20;

/// A file's name and content, or why there is none.
pub type Image = Result<(String, Vec<u8>), String>;

/// The images of each page of GitHub's HTML. Those of earlier pages are the first to be fetched.
pub async fn fetch(reader: &IssueReader, pages: &[&str]) -> Vec<Vec<Image>> {
    let mut count = 0;
    let pages = pages.iter().map(|html| {
        join_all(addresses(html).map(|address| {
            let number = reader.hosts_image(&address).then(|| {
                count += 1;
                count
            });
            image(reader, address, number)
        }))
    });
    join_all(pages).await
}

async fn image(reader: &IssueReader, address: String, number: Option<usize>) -> Image {
    let number = number.ok_or("it is not stored on GitHub")?;
    if number > MAX_COUNT {
        return Err(format!("a brief has at most {MAX_COUNT} images"));
    }
    let bytes = reader.image(&address, MAX_BYTES).await.map_err(|error| match error {
        github::Error::TooLarge(_) => "it is larger than 5 MiB".to_owned(),
        github::Error::Refused { status, .. } => format!("GitHub answered {status}"),
        _ => "GitHub did not answer".to_owned(),
    })?;
    let ending = match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpg",
        [b'G', b'I', b'F', b'8', ..] => "gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
        _ => return Err("it is not PNG, JPEG, GIF or WebP".into()),
    };
    Ok((format!("image-{number}.{ending}"), bytes.into()))
}

/// GitHub writes this HTML itself: tags are in lower case, values in double quotes and text escaped.
fn addresses(html: &str) -> impl Iterator<Item = String> {
    let tags = html.split("<img").skip(1).filter_map(|rest| rest.split('<').next());
    tags.filter(|tag| !tag.contains(" class=\"emoji\"")).filter_map(|tag| {
        Some(tag.split_once(" src=\"")?.1.split_once('"')?.0.replace("&amp;", "&"))
    })
}
