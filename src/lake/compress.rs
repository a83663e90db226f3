//! The compressions of text files.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use super::DataFile;
use super::store::Output;
use crate::error::{Error, Result};
use crate::os::files::has_extension;

/// Loads are bound by compression, and higher levels cost far more time than they save space.
const GZIP_LEVEL: u32 = 2;
/// Hadoop reads a block into a buffer of 256 KiB.
const SNAPPY_BLOCK_BYTES: usize = 128 << 10;
const MAX_SNAPPY_BLOCK_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Bzip2,
    /// In Hadoop's blocks.
    Snappy,
    FramedSnappy,
    Zip,
}

impl Compression {
    pub fn named(name: &str) -> Result<Compression> {
        Ok(match name.trim().to_ascii_lowercase().as_str() {
            "" | "none" => Compression::None,
            "gzip" => Compression::Gzip,
            "bzip2" => Compression::Bzip2,
            "snappy" | "hadoop-snappy" => Compression::Snappy,
            "framing-snappy" => Compression::FramedSnappy,
            "zip" => Compression::Zip,
            _ => {
                return Err(
                    Error::unsupported(format!("`{name}` compression of text")).hint("use gzip, bzip2 or snappy")
                );
            }
        })
    }

    /// Hadoop goes by a file's name.
    fn of(path: &Path) -> Result<Compression> {
        if has_extension(path, &["lzo", "lzo_deflate", "lz4", "deflate", "zst", "parquet", "orc"]) {
            return Err(Error::unsupported(format!("reading {} as text", path.display()))
                .hint("text may be plain, gzip, bzip2 or snappy"));
        }
        let kinds = [Compression::Gzip, Compression::Bzip2, Compression::Snappy, Compression::Zip];
        Ok(kinds.into_iter().find(|kind| has_extension(path, &[&kind.extension()[1..]])).unwrap_or(Compression::None))
    }

    pub fn extension(self) -> &'static str {
        match self {
            Compression::None => "",
            Compression::Gzip => ".gz",
            Compression::Bzip2 => ".bz2",
            Compression::Snappy | Compression::FramedSnappy => ".snappy",
            Compression::Zip => ".zip",
        }
    }

    /// Calls `each` with the text of the file, or of every file in an archive.
    pub fn read(self, file: &DataFile, each: &mut dyn FnMut(&mut dyn BufRead) -> Result<()>) -> Result<()> {
        if self != Compression::Zip {
            return each(&mut self.reader(file)?);
        }
        let damaged = |cause| Error::failed(format!("{} cannot be read as a zip file: {cause}", file.path.display()));
        let mut archive = zip::ZipArchive::new(file.open()?).map_err(damaged)?;
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(damaged)?;
            if member.is_file() && member.enclosed_name().is_none_or(|path| !path.iter().any(super::is_hidden)) {
                each(&mut io::BufReader::new(member))?;
            }
        }
        Ok(())
    }

    pub fn or_by_name(self, file: &DataFile) -> Result<Compression> {
        if self == Compression::None { Compression::of(&file.path) } else { Ok(self) }
    }

    pub fn reader(self, file: &DataFile) -> Result<Box<dyn BufRead + Send>> {
        let stored = file.read()?;
        let text: Box<dyn Read + Send> = match self {
            Compression::None => stored,
            Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(stored)),
            Compression::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(stored)),
            Compression::Snappy => {
                Box::new(SnappyBlocks { stored: io::BufReader::new(stored), block: io::Cursor::default() })
            }
            Compression::FramedSnappy => Box::new(snap::read::FrameDecoder::new(stored)),
            Compression::Zip => {
                return Err(Error::unsupported(format!("the archive {} in a table", file.path.display())));
            }
        };
        Ok(Box::new(io::BufReader::with_capacity(256 << 10, text)))
    }

    pub fn writer(self, output: Box<dyn Output>) -> Result<Box<dyn Output>> {
        Ok(match self {
            Compression::None => output,
            Compression::Gzip => Box::new(flate2::write::GzEncoder::new(output, flate2::Compression::new(GZIP_LEVEL))),
            Compression::Bzip2 => Box::new(bzip2::write::BzEncoder::new(output, bzip2::Compression::fast())),
            Compression::Snappy => Box::new(SnappyWriter(output)),
            Compression::FramedSnappy | Compression::Zip => return Err(Error::bug("a compression that is only read")),
        })
    }
}

impl Output for flate2::write::GzEncoder<Box<dyn Output>> {
    fn finish(self: Box<Self>) -> Result<()> {
        (*self).finish()?.finish()
    }
}

impl Output for bzip2::write::BzEncoder<Box<dyn Output>> {
    fn finish(self: Box<Self>) -> Result<()> {
        (*self).finish()?.finish()
    }
}

/// A block is its length, and then pieces that each start with their compressed length.
struct SnappyBlocks<R> {
    stored: R,
    block: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> SnappyBlocks<R> {
    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.stored.read_exact(&mut bytes)?;
        let length = Some(u32::from_be_bytes(bytes) as usize).filter(|&length| length <= MAX_SNAPPY_BLOCK_BYTES);
        length.ok_or_else(|| io::Error::other("it is not in Hadoop's snappy format"))
    }
}

impl<R: BufRead> Read for SnappyBlocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.stored.fill_buf()?.is_empty() {
            let (mut block, mut filled) = (vec![0; self.length()?], 0);
            while filled < block.len() {
                let mut piece = vec![0; self.length()?];
                self.stored.read_exact(&mut piece)?;
                filled += snap::raw::Decoder::new().decompress(&piece, &mut block[filled..])?;
            }
            self.block = io::Cursor::new(block);
        }
        self.block.read(buffer)
    }
}

struct SnappyWriter(Box<dyn Output>);

impl Write for SnappyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let block = &bytes[..bytes.len().min(SNAPPY_BLOCK_BYTES)];
        let piece = snap::raw::Encoder::new().compress_vec(block)?;
        let lengths = [block.len(), piece.len()].map(|length| (length as u32).to_be_bytes());
        self.0.write_all(&[lengths.as_flattened(), &piece].concat()).map(|()| block.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output for SnappyWriter {
    fn finish(self: Box<Self>) -> Result<()> {
        self.0.finish()
    }
}
