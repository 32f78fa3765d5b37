//! Lessons in C and assembly, built by arm-none-eabi-gcc and run as a student would.

mod browser;
mod view;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use stepstone_build::workspace;
use stepstone_interop::{program, run, stepstone};
use tempfile::TempDir;

/// A folder with a lesson's ELF file in it.
struct Lesson(TempDir);

impl Lesson {
    fn build(arguments: &[&str]) -> Self {
        let lesson = Lesson(TempDir::new().unwrap());
        let mut gcc = program("arm-none-eabi-gcc");
        gcc.current_dir(workspace().join("tests/interop/lessons"));
        gcc.args([
            "-mcpu=arm920t",
            "-Os",
            "-g",
            "-ffreestanding",
            "-nostdlib",
            "-Wall",
            "-Wextra",
            "-Werror",
        ]);
        run(gcc.args(arguments).arg("-o").arg(lesson.path("lesson.elf")));
        lesson
    }

    fn in_c(source: &str) -> Self {
        Self::build(&["-Tlesson.ld", "start.S", source])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = stepstone();
        command.arg("run").args(arguments.split(' ')).current_dir(&self.0).stdin(Stdio::null());
        command
    }

    /// The console's output and the simulator's remarks, from a run that must end with `status`.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> [String; 2] {
        let done = self.command(arguments).output().unwrap();
        let texts = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(done.status.code(), Some(status), "{texts:#?}");
        texts
    }

    /// Red, green and blue at some places of a PNG file.
    fn pixels<const N: usize>(&self, name: &str, places: [(usize, usize); N]) -> [[u8; 3]; N] {
        let file = std::io::BufReader::new(fs::File::open(self.path(name)).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut bytes).unwrap().width as usize;
        places.map(|(x, y)| bytes.as_chunks().0[y * width + x])
    }
}

#[test]
fn a_first_lesson_in_assembly_lights_an_led() {
    let [_, remarks] = Lesson::build(&["-Ttext=0", "led.S"]).run("lesson.elf --for 0.1", 0);
    assert!(remarks.ends_with(" ms: LEDs *---\n") && remarks.lines().count() == 1, "{remarks}");
}

#[test]
fn a_script_turns_the_knob_presses_a_key_and_paints_and_elf_and_objcopy_agree() {
    let lesson = Lesson::in_c("paint.c");
    run(program("arm-none-eabi-objcopy")
        .args(["-O", "binary", "lesson.elf", "lesson.bin"])
        .current_dir(&lesson.0));
    let script =
        "--knob 0 --touch 10,20@0.05 --knob 600@0.2 --touch 300,100@0.21 --press k1@0.25+0.02 --for 0.3";
    let [elf, flat, _] = ["lesson.elf", "lesson.bin", "lesson.elf --boot nor"].map(|start| {
        let [console, remarks] = lesson.run(&format!("{start} --strict {script} --screenshot lcd.png"), 0);
        let changes: Vec<_> = remarks.lines().map(|line| line.split_once(" ms: ").unwrap().1).collect();
        assert_eq!(changes, ["LEDs *---", "LEDs --*-", "buzzer 1000 Hz", "buzzer off"]);
        assert_eq!(console, "Paint with the pen.\r\n");
        let colours = lesson.pixels("lcd.png", [(10, 20), (9, 19), (300, 100), (319, 239)]);
        assert_eq!(colours, [[255, 0, 0], [255; 3], [0, 0, 255], [255, 255, 0]]);
        remarks
    });
    assert_eq!(elf, flat);
}

#[test]
fn what_a_lesson_writes_to_a_card_reaches_the_file_only_when_asked() {
    let lesson = Lesson::in_c("card.c");
    fs::write(lesson.path("card.img"), vec![0xEE; 1 << 20]).unwrap();
    let second_sector = || fs::read(lesson.path("card.img")).unwrap()[511..1025].to_vec();
    let command = "lesson.elf --strict --sd card.img --until back --limit 1";
    assert!(lesson.run(command, 0)[1].contains("--save-sd keeps them"));
    assert_eq!(second_sector(), [0xEE; 514]);
    lesson.run(&format!("{command} --save-sd"), 0);
    let words = (0..128).flat_map(u32::to_le_bytes);
    assert_eq!(second_sector(), [0xEE].into_iter().chain(words).chain([0xEE]).collect::<Vec<_>>());
}

#[test]
fn an_elf_file_that_cannot_be_flat_is_refused_with_the_cure() {
    let scattered = ["-Ttext=0", "-Tdata=0x30000000", "-Wl,-e,main", "paint.c"];
    for (arguments, cure) in [(&["-c", "led.S"][..], "not been linked"), (&scattered, "use AT(")] {
        let [_, remarks] = Lesson::build(arguments).run("lesson.elf", 1);
        assert!(remarks.contains(cure), "{remarks}");
    }
}
