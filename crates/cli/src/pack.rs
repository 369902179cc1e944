//! `ndweave pack`, which makes the `.lst`, `.rec` and `.idx` files of a folder of pictures.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_array::image::{self, Colour, Format, Interpolation, Orientation};
use ndweave_array::runtime;
use ndweave_io::recordio::{Labelled, Writer};
use ndweave_io::store::{Location, locate};
use ndweave_io::tables::{ListedImage, read_bytes, read_image_list};
use ndweave_layout::{Error, ErrorKind, Result, ensure, error};
use walkdir::WalkDir;

use crate::text::{printable, progress_bar};

const EXTENSIONS: [&str; 5] = ["jpg", "jpeg", "png", "bmp", "webp"];
/// The pictures that each thread prepares between two rounds of writing.
const PER_THREAD: usize = 16;

#[derive(clap::Args)]
pub struct Pack {
    /// The folder of pictures. Each folder in it that holds pictures is a class
    folder: PathBuf,
    /// The path or URL to write, to which .lst, .rec and .idx are added
    prefix: PathBuf,
    /// Take the pictures, their order and their labels from this .lst file, and write none
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// Resize each picture so that its shorter side has this many pixels
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u16).range(1..))]
    resize: Option<u16>,
    /// The quality of the JPEG pictures that have to be encoded again
    #[arg(long, default_value_t = 95, value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: u8,
    /// Keep the pictures in the order of their names
    #[arg(long, conflicts_with = "list")]
    no_shuffle: bool,
    /// The seed of the shuffle
    #[arg(long, default_value_t = 0, conflicts_with_all = ["list", "no_shuffle"])]
    seed: u64,
    /// Replace PREFIX.lst if there is one
    #[arg(long, conflicts_with = "list")]
    overwrite: bool,
    /// Leave out a picture that cannot be read, with a message, instead of stopping
    #[arg(long)]
    skip_unreadable: bool,
}

impl Pack {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        // A list may hold labels that exist nowhere else.
        let list_path = self.output("lst");
        ensure!(
            self.list.is_some() || self.overwrite || Location::parse(&list_path)?.open().is_err(),
            Value,
            "{0} exists; pass `--list {0}` to pack what it lists, or --overwrite to replace it",
            list_path.display()
        );
        let (pictures, classes) = match &self.list {
            Some(list) => (read_image_list(list)?, Vec::new()),
            None => self.find_pictures()?,
        };
        let mut writer = Writer::create_indexed(self.output("rec"), self.output("idx"))?;
        let packed = self.write_records(&pictures, &mut writer)?;
        ensure!(
            !packed.is_empty(),
            Value,
            "{}: there is no picture to pack; their names end in .{}",
            self.list.as_ref().unwrap_or(&self.folder).display(),
            EXTENSIONS.join(", .")
        );
        let mut list = None;
        if self.list.is_none() {
            let draft = list.insert(Location::parse(list_path)?.create()?);
            let line = |it: &&ListedImage| format!("{}\t{}\t{}\n", it.key, it.labels[0], it.path);
            draft.write_all(packed.iter().map(line).collect::<String>().as_bytes())?;
        }
        writer.finish()?;
        list.map_or(Ok(()), |draft| draft.commit())?;
        for (label, class) in classes.iter().enumerate() {
            writeln!(out, "{label}\t{}", printable(class))?;
        }
        let (count, records) = (packed.len(), self.output("rec"));
        Ok(writeln!(
            io::stderr(),
            "pictures in {}: {count}",
            records.display()
        )?)
    }

    fn output(&self, extension: &str) -> PathBuf {
        let mut path = self.prefix.clone().into_os_string();
        path.push(format!(".{extension}"));
        path.into()
    }

    /// The pictures in the order to pack them, and the name of each class.
    fn find_pictures(&self) -> Result<(Vec<ListedImage>, Vec<String>)> {
        let walk = WalkDir::new(&self.folder).follow_links(true).min_depth(1);
        // Among the hidden files are macOS's `._cat.jpg` and Jupyter's checkpoints.
        let is_shown =
            |it: &walkdir::DirEntry| !it.file_name().as_encoded_bytes().starts_with(b".");
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for entry in walk.sort_by_file_name().into_iter().filter_entry(is_shown) {
            let entry = entry.map_err(|why| error!(Value, "{why}"))?;
            let path = entry
                .path()
                .strip_prefix(&self.folder)
                .unwrap_or(entry.path());
            let extension = path.extension().unwrap_or_default();
            let is_picture = EXTENSIONS
                .iter()
                .any(|it| extension.eq_ignore_ascii_case(it));
            if is_picture && entry.file_type().is_file() {
                let class = path.parent().unwrap_or(path).to_owned();
                classes.entry(class).or_default().push(listed_name(path)?);
            }
        }
        let labelled = classes.values().enumerate();
        let labelled = labelled.flat_map(|(label, paths)| paths.iter().map(move |it| (label, it)));
        let listed = |(key, (label, path)): (u64, (usize, &String))| ListedImage {
            line: 0,
            key,
            labels: vec![label as f32],
            path: path.clone(),
        };
        let mut pictures: Vec<_> = (0..).zip(labelled).map(listed).collect();
        if !self.no_shuffle {
            fastrand::Rng::with_seed(self.seed).shuffle(&mut pictures);
        }
        let name = |class: &PathBuf| match class.as_os_str().is_empty() {
            true => Ok(".".into()),
            false => listed_name(class),
        };
        Ok((pictures, classes.keys().map(name).collect::<Result<_>>()?))
    }

    /// Returns the pictures that were written.
    fn write_records<'a>(
        &self,
        pictures: &'a [ListedImage],
        writer: &mut Writer,
    ) -> Result<Vec<&'a ListedImage>> {
        let bar = progress_bar(pictures.len() as u64, "{human_pos} of {human_len} pictures");
        let mut packed = Vec::new();
        for round in pictures.chunks(PER_THREAD * runtime::settings().threads.max(1)) {
            for (picture, record) in round.iter().zip(self.records(round)) {
                match record {
                    Ok(record) => {
                        writer.write_keyed(&picture.key.to_string(), &record)?;
                        packed.push(picture);
                    }
                    Err(why) if why.kind() == ErrorKind::Interrupted => return Err(why),
                    Err(why) if self.skip_unreadable => {
                        let why = printable(why.message());
                        bar.suspend(|| writeln!(io::stderr(), "ndweave: skipped {why}"))?;
                    }
                    Err(why) => {
                        let advice = "to go on without it, pass --skip-unreadable";
                        return Err(Error::new(
                            why.kind(),
                            format!("{}; {advice}", why.message()),
                        ));
                    }
                }
                bar.inc(1);
            }
        }
        Ok(packed)
    }

    /// The caller takes a share too, since Ctrl-C reaches only the main thread.
    fn records(&self, pictures: &[ListedImage]) -> Vec<Result<Vec<u8>>> {
        let is_interrupted = AtomicBool::new(false);
        let prepare = |share: &[_]| {
            let wanted = share
                .iter()
                .take_while(|_| !is_interrupted.load(Ordering::Relaxed));
            let records = wanted.map(|it| self.record(it)).inspect(|record| {
                let is_so = record
                    .as_ref()
                    .is_err_and(|why| why.kind() == ErrorKind::Interrupted);
                is_interrupted.fetch_or(is_so, Ordering::Relaxed);
            });
            Vec::from_iter(records)
        };
        std::thread::scope(|scope| {
            let mut shares = pictures.chunks(PER_THREAD);
            let first = shares.next().unwrap_or_default();
            let others: Vec<_> = shares.map(|it| scope.spawn(move || prepare(it))).collect();
            let mut records = prepare(first);
            for thread in others {
                records.extend(
                    thread
                        .join()
                        .unwrap_or_else(|it| std::panic::resume_unwind(it)),
                );
            }
            records
        })
    }

    fn record(&self, picture: &ListedImage) -> Result<Vec<u8>> {
        let path = self.folder.join(&picture.path);
        let label = path.display().to_string();
        let file = read_bytes(&path)
            .and_then(|file| self.prepared(file).map_err(|why| locate(why, &label)));
        let file = file.map_err(|why| match &self.list {
            Some(list) => locate(why, &format!("{}: line {}", list.display(), picture.line)),
            None => why,
        })?;
        let record = Labelled {
            id: picture.key,
            labels: picture.labels.clone(),
            contents: &file,
        };
        Ok(record.pack())
    }

    /// The file as it is, unless it has to be resized, set upright, or put in a format that every
    /// build of MXNet reads. It is decoded in any case, so that damage shows now and not in training.
    fn prepared(&self, file: Vec<u8>) -> Result<Vec<u8>> {
        let format = ndweave_io::image::detect(&file)?;
        let decoded = ndweave_io::image::decode(&file, Colour::Stored)?;
        let mut pixels = image::upright(&decoded, &file)?;
        let old = [pixels.shape()[0], pixels.shape()[1]];
        let shorter = old[0].min(old[1]);
        let new = old.map(|side| side * self.resize.map_or(shorter, usize::from) / shorter);
        let turn = Orientation::of(&file)?;
        let is_turned = turn.transposes || turn.flips_rows || turn.flips_columns;
        if new == old && !is_turned && format != Format::WebP {
            return decoded.wait_to_read().map(|()| file);
        }
        if new != old {
            let shrinks = new[0] < old[0];
            let how = if shrinks {
                Interpolation::Area
            } else {
                Interpolation::Bicubic
            };
            pixels = image::resize(&pixels, new[0], new[1], how)?;
        }
        match format {
            Format::Jpeg => image::encode_jpeg(&pixels, self.quality),
            _ => image::encode_png(&pixels, 3),
        }
    }
}

/// A path as a list has it, with slashes on any system.
fn listed_name(path: &Path) -> Result<String> {
    let name = path
        .to_str()
        .filter(|it| !it.contains(['\t', '\n', '\r']) && it.trim() == *it);
    let name = name.ok_or_else(|| {
        error!(
            Value,
            "{path:?} cannot be in a .lst file: it is not Unicode, has a tab or a line break, or \
             starts or ends with a space; rename it"
        )
    })?;
    Ok(name.replace(std::path::MAIN_SEPARATOR, "/"))
}
