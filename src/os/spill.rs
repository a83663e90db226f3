//! Records dealt into buckets by their key's hash, so that each bucket can be worked through by itself.
//! What exceeds the process's allowance of memory goes to a temporary file.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use super::parallel;
use crate::error::{At, Result};

pub const USUAL_MEBIBYTES: u32 = 128;
const BUCKETS: usize = 256;
const BLOCK_BYTES: usize = 16 << 10;

static ROOM: AtomicIsize = AtomicIsize::new((USUAL_MEBIBYTES as isize) << 20);

/// Before any bucket is filled.
pub fn allow(mebibytes: u32) {
    ROOM.store((mebibytes as isize) << 20, Relaxed);
}

/// Whole records.
enum Block {
    Held(Vec<u8>),
    Spilled { offset: u64, bytes: usize },
}

/// One thread's.
pub struct Buckets {
    open: Vec<Vec<u8>>,
    full: Vec<Vec<Block>>,
    file: Option<File>,
    held: isize,
    spilled: u64,
}

impl Default for Buckets {
    fn default() -> Self {
        let full = std::iter::repeat_with(Vec::new).take(BUCKETS).collect();
        Buckets { open: vec![Vec::new(); BUCKETS], full, file: None, held: 0, spilled: 0 }
    }
}

impl Drop for Buckets {
    fn drop(&mut self) {
        ROOM.fetch_add(self.held, Relaxed);
    }
}

impl Buckets {
    /// The bucket of this key, with room for a record of so many bytes.
    #[inline]
    fn bucket(&mut self, key: impl std::hash::Hash, bytes: usize) -> Result<&mut Vec<u8>> {
        let bucket = (foldhash::quality::FixedState::default().hash_one(key) >> 32) as usize % BUCKETS;
        if self.open[bucket].len() + bytes > BLOCK_BYTES {
            self.close(bucket).at("the temporary folder")?;
        }
        Ok(&mut self.open[bucket])
    }

    /// For `words` to read back.
    #[inline]
    pub fn add_word(&mut self, word: i64) -> Result<()> {
        self.bucket(word, 8).map(|bucket| bucket.extend_from_slice(&word.to_le_bytes()))
    }

    /// For `pairs` to read back.
    #[inline]
    pub fn add_pair(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let bucket = self.bucket(key, 8 + key.len() + value.len())?;
        bucket.extend_from_slice([key.len(), value.len()].map(|length| (length as u32).to_le_bytes()).as_flattened());
        bucket.extend_from_slice(key);
        bucket.extend_from_slice(value);
        Ok(())
    }

    #[cold]
    fn close(&mut self, bucket: usize) -> std::io::Result<()> {
        let open = &mut self.open[bucket];
        let size = open.capacity() as isize;
        if ROOM.fetch_sub(size, Relaxed) >= size {
            self.held += size;
            self.full[bucket].push(Block::Held(std::mem::replace(open, Vec::with_capacity(BLOCK_BYTES))));
            return Ok(());
        }
        ROOM.fetch_add(size, Relaxed);
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.write_all(open)?;
        self.full[bucket].push(Block::Spilled { offset: self.spilled, bytes: open.len() });
        self.spilled += open.len() as u64;
        open.clear();
        Ok(())
    }
}

/// All that several threads have put into one bucket.
pub struct Bucket<'a> {
    of: &'a [Buckets],
    index: usize,
}

impl Bucket<'_> {
    fn blocks(&self, mut each: impl FnMut(&[u8])) -> Result<()> {
        let mut read = Vec::new();
        for buckets in self.of {
            for block in &buckets.full[self.index] {
                match (block, &buckets.file) {
                    (Block::Held(bytes), _) => each(bytes),
                    (Block::Spilled { offset, bytes }, file) => {
                        read.resize(*bytes, 0);
                        file.iter().try_for_each(|file| file.read_exact_at(&mut read, *offset))?;
                        each(&read);
                    }
                }
            }
            each(&buckets.open[self.index]);
        }
        Ok(())
    }

    pub fn words(&self, mut each: impl FnMut(i64)) -> Result<()> {
        self.blocks(|block| block.as_chunks().0.iter().for_each(|word| each(i64::from_le_bytes(*word))))
    }

    pub fn pairs(&self, mut each: impl FnMut(&[u8], &[u8])) -> Result<()> {
        self.blocks(|mut rest| {
            while let Some((lengths, record)) = rest.split_first_chunk::<8>() {
                let lengths = u64::from_le_bytes(*lengths);
                let (key, after) = record.split_at(lengths as u32 as usize);
                let (value, after) = after.split_at((lengths >> 32) as usize);
                each(key, value);
                rest = after;
            }
        })
    }
}

pub fn buckets(of: &[Buckets]) -> impl Iterator<Item = Bucket<'_>> {
    let spilled: u64 = of.iter().map(|buckets| buckets.spilled).sum();
    if spilled > 0 {
        tracing::info!("{} MiB of keys went to the temporary folder", spilled.div_ceil(1 << 20));
    }
    (0..BUCKETS).map(move |index| Bucket { of, index })
}

/// How many threads are worth starting for them.
pub fn threads_for(all: &[Buckets]) -> usize {
    if all.iter().any(|buckets| buckets.held > 0 || buckets.spilled > 0) { parallel::cores() } else { 1 }
}
