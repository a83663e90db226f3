//! Kerberos, through the system's GSSAPI library (RFC 2744). It is loaded on first use, so that a worker without it can
//! do everything else. The crates that bind it either link it, or keep wrapping to themselves.
#![expect(unsafe_code, reason = "calls into a C library")]

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

use crate::error::{Error, Result};

const LIBRARY: &str = "libgssapi_krb5.so.2";
/// 1.2.840.113554.1.2.2, and its name type .1 for a whole principal.
const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
/// Mutual authentication, replay and sequence checks, confidentiality, integrity.
const FLAGS: u32 = 2 | 4 | 8 | 16 | 32;
const CONTINUE_NEEDED: u32 = 1;
const KDC_UNREACHABLE: u32 = -1_765_328_228_i32 as u32;

#[repr(C)]
struct Buffer(usize, *const u8);

#[repr(C)]
struct Oid(u32, *const u8);

type Handle = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        struct Functions {
            _library: Library,
            $($name: unsafe extern "C" fn(&mut u32, $($argument),*) -> u32,)*
        }

        fn load() -> Result<Functions, libloading::Error> {
            // SAFETY: each signature is that of RFC 2744, and the library stays loaded for as long as the pointers live.
            unsafe {
                let library = Library::new(LIBRARY)?;
                Ok(Functions { $($name: *library.get(stringify!($name))?,)* _library: library })
            }
        }
    };
}

functions! {
    gss_import_name(&Buffer, &Oid, &mut Handle);
    gss_init_sec_context(Handle, &mut Handle, Handle, &Oid, u32, u32, Handle, &Buffer, Handle, &mut Buffer, Handle, Handle);
    gss_wrap(Handle, i32, u32, &Buffer, &mut i32, &mut Buffer);
    gss_unwrap(Handle, &Buffer, &mut Buffer, &mut i32, Handle);
    gss_display_status(u32, i32, Handle, &mut u32, &mut Buffer);
    gss_release_buffer(&mut Buffer);
    gss_release_name(&mut Handle);
    gss_delete_sec_context(&mut Handle, Handle);
}

static FUNCTIONS: LazyLock<Result<Functions>> = LazyLock::new(|| {
    load().map_err(|cause| {
        Error::invalid(format!("Kerberos needs {LIBRARY}: {cause}")).hint("install libgssapi-krb5-2 or krb5-libs")
    })
});

fn lent(bytes: &[u8]) -> Buffer {
    Buffer(bytes.len(), bytes.as_ptr())
}

fn oid(bytes: &'static [u8]) -> Oid {
    Oid(bytes.len() as u32, bytes.as_ptr())
}

impl Functions {
    /// Runs a call that fills a buffer, and gives the bytes with the call's major and minor status.
    fn output(&self, call: impl FnOnce(&mut u32, &mut Buffer) -> u32) -> (Vec<u8>, u32, u32) {
        let (mut minor, mut buffer) = (0, Buffer(0, null()));
        let major = call(&mut minor, &mut buffer);
        // SAFETY: the library has left the buffer empty, or pointed it at that many bytes of its own.
        unsafe {
            let bytes = if buffer.1.is_null() { &[] } else { std::slice::from_raw_parts(buffer.1, buffer.0) }.to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            (bytes, major, minor)
        }
    }

    /// Also tells whether the exchange is complete.
    fn checked(&self, call: impl FnOnce(&mut u32, &mut Buffer) -> u32) -> Result<(Vec<u8>, bool)> {
        let (bytes, major, minor) = self.output(call);
        if major <= CONTINUE_NEEDED {
            return Ok((bytes, major != CONTINUE_NEEDED));
        }
        let (status, kind) = if minor == 0 { (major, 1) } else { (minor, 2) };
        // SAFETY: every pointer is to a live value, or null where the call allows it.
        let (text, ..) = self
            .output(|minor, text| unsafe { (self.gss_display_status)(minor, status, kind, null_mut(), &mut 0, text) });
        let message = format!("Kerberos: {}", String::from_utf8_lossy(&text));
        Err(match minor {
            KDC_UNREACHABLE => Error::unavailable(message),
            _ => Error::refused(message)
                .hint("run kinit or set KRB5_CLIENT_KTNAME to a keytab, and check `principal` in the URL"),
        })
    }
}

pub struct Kerberos {
    library: &'static Functions,
    server: Handle,
    context: Handle,
}

// SAFETY: the handles belong to this value alone, and the library does not tie them to a thread.
unsafe impl Send for Kerberos {}

impl Kerberos {
    pub fn to(principal: &str) -> Result<Self> {
        let library = FUNCTIONS.as_ref().map_err(Error::clone)?;
        let mut new = Kerberos { library, server: null_mut(), context: null_mut() };
        let (name, kind) = (lent(principal.as_bytes()), oid(PRINCIPAL_NAME));
        // SAFETY: the library copies the name.
        library.checked(|minor, _| unsafe { (library.gss_import_name)(minor, &name, &kind, &mut new.server) })?;
        Ok(new)
    }

    /// The token that answers the server's, and whether both sides now know each other.
    pub fn step(&mut self, token: &[u8]) -> Result<(Vec<u8>, bool)> {
        let (Kerberos { library, server, context }, none) = (self, null_mut());
        let (mechanism, token) = (oid(KERBEROS), lent(token));
        // SAFETY: the handles are the library's, and null asks for the default ticket, no bindings and no optional output.
        library.checked(|minor, answer| unsafe {
            (library.gss_init_sec_context)(
                minor, none, context, *server, &mechanism, FLAGS, 0, none, &token, none, answer, none, none,
            )
        })
    }

    pub fn wrap(&mut self, message: &[u8], encrypts: bool) -> Result<Vec<u8>> {
        let (library, message) = (self.library, lent(message));
        // SAFETY: the context is the library's, which refuses one that is not established.
        let wrap = |minor: &mut u32, out: &mut Buffer| unsafe {
            (library.gss_wrap)(minor, self.context, encrypts.into(), 0, &message, &mut 0, out)
        };
        Ok(library.checked(wrap)?.0)
    }

    pub fn unwrap(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        let (library, message) = (self.library, lent(message));
        // SAFETY: as in `wrap`.
        let unwrap = |minor: &mut u32, out: &mut Buffer| unsafe {
            (library.gss_unwrap)(minor, self.context, &message, out, &mut 0, null_mut())
        };
        Ok(library.checked(unwrap)?.0)
    }
}

impl Drop for Kerberos {
    fn drop(&mut self) {
        // SAFETY: each handle is the library's or null, and is not used again.
        unsafe {
            (self.library.gss_delete_sec_context)(&mut 0, &mut self.context, null_mut());
            (self.library.gss_release_name)(&mut 0, &mut self.server);
        }
    }
}
