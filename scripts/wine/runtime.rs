//! The few symbols that Microsoft's static C runtime gives every program, and that Wine's libraries
//! lack. `scripts/emulated` links them into its Windows builds. No released build has them.

#![no_std]

/// The PE format's `IMAGE_TLS_DIRECTORY`, which tells the loader where thread-local data lie.
#[repr(C)]
pub struct TlsDirectory {
    start: *mut Marker,
    end: *mut Marker,
    index: *mut u32,
    callbacks: &'static Callback,
    zero_fill: u32,
    characteristics: u32,
}

unsafe impl Sync for TlsDirectory {}

#[repr(C, align(64))]
struct Marker(u8);

type Callback = Option<extern "system" fn(*mut u8, u32, *mut u8)>;

// The linker sorts the parts of a section by what follows the `$`. So these two enclose all
// thread-local data, provided that they are writable like it.
#[unsafe(link_section = ".tls")]
static mut START: Marker = Marker(0);
#[unsafe(link_section = ".tls$ZZZ")]
static mut END: Marker = Marker(0);

// Rust's standard library puts its callback in `.CRT$XLB`. A null pointer ends the list.
extern "system" fn ignore(_: *mut u8, _: u32, _: *mut u8) {}
#[unsafe(link_section = ".CRT$XLA")]
static FIRST_CALLBACK: Callback = Some(ignore);
#[used]
#[unsafe(link_section = ".CRT$XLZ")]
static NO_MORE_CALLBACKS: Callback = None;

#[unsafe(export_name = "_tls_index")]
pub static mut INDEX: u32 = 0;

#[unsafe(export_name = "_tls_used")]
pub static DIRECTORY: TlsDirectory = TlsDirectory {
    start: &raw mut START,
    end: &raw mut END,
    index: &raw mut INDEX,
    callbacks: &FIRST_CALLBACK,
    zero_fill: 0,
    characteristics: 0,
};

/// A panic is a C++ exception, whose type points to this table. Nothing calls through it.
#[unsafe(export_name = "??_7type_info@@6B@")]
pub static TYPE_INFO_VTABLE: usize = 0;

/// Where a DLL starts. There is nothing to set up, and 1 says that it succeeded.
#[unsafe(export_name = "_DllMainCRTStartup")]
pub extern "system" fn start_dll(_: *mut u8, _: u32, _: *mut u8) -> i32 {
    1
}
