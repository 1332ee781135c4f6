//! Finding a model's sections: in the files beside a `.tra`, or within a `.pexp`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::lines::{Part, in_file};
use crate::error::{Fault, Result};
use crate::formats::text::decoded;

const STRUCTURE: &str = "Reward structure";

/// The remarks at the top of a file lie within this many bytes.
const HEAD: u64 = 1 << 12;

#[derive(Clone)]
pub(super) struct Section {
    file: String,
    text: String,
    skipped: u64,
}

impl Section {
    fn read(path: &Path, most: u64) -> Result<Self> {
        let (file, mut bytes) = (path.display().to_string(), Vec::new());
        let mut read = || {
            let opened = File::open(path)?;
            bytes.try_reserve_exact(opened.metadata()?.len().min(most) as usize + 1)?;
            decoded(opened).take(most).read_to_end(&mut bytes)
        };
        read().map_err(|error| in_file(&file, error))?;
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
        Ok(Self { file, text, skipped: 0 })
    }

    pub(super) fn part(&self) -> Part<'_> {
        Part { file: &self.file, text: &self.text, skipped: self.skipped }
    }

    fn is(&self, heading: &str) -> bool {
        self.part().remarks().any(|remark| remark.starts_with(heading))
    }

    fn structure(&self) -> Option<&str> {
        let name = self.part().remarks().find_map(|remark| remark.strip_prefix(STRUCTURE))?;
        Some(name.trim_matches([' ', '"', ':'])).filter(|name| !name.is_empty())
    }

    /// A section begins at each remark that follows other lines.
    fn split(self) -> Vec<Self> {
        let (mut sections, mut is_in_body) = (Vec::<Self>::new(), true);
        for (skipped, line) in (0..).zip(self.text.split_inclusive('\n')) {
            let is_remark = line.trim_start().starts_with('#');
            if sections.is_empty() || (is_remark && is_in_body) {
                sections.push(Self { file: self.file.clone(), text: String::new(), skipped });
            }
            is_in_body = !is_remark && (is_in_body || !line.trim().is_empty());
            sections.last_mut().into_iter().for_each(|last| last.text.push_str(line));
        }
        sections
    }
}

/// One reward structure, whose parts are sections, or else the places of those.
#[derive(Clone)]
pub(super) struct Structure<P = Section> {
    pub(super) name: Option<String>,
    pub(super) of_states: Option<P>,
    pub(super) of_transitions: Option<P>,
}

impl<P> Structure<P> {
    const NONE: Self = Self { name: None, of_states: None, of_transitions: None };

    /// The one that is `wanted`, or the first.
    fn choose(mut all: Vec<Self>, wanted: Option<&str>) -> Result<Self> {
        for (structure, number) in all.iter_mut().zip(1..) {
            structure.name.get_or_insert_with(|| u32::to_string(&number));
        }
        let Some(wanted) = wanted else { return Ok(all.into_iter().next().unwrap_or(Self::NONE)) };
        let names: Vec<&str> = all.iter().flat_map(|structure| structure.name.as_deref()).collect();
        let by_number =
            || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len());
        match names.iter().position(|&name| name == wanted).or_else(by_number) {
            Some(at) => Ok(all.swap_remove(at)),
            None if names.is_empty() => Err(Fault::value(
                "the reward structure",
                wanted,
                "left out, since the model has none",
            )
            .into()),
            None => Err(Fault::value(
                "the reward structure",
                wanted,
                format_args!("one of {}", names.join(", ")),
            )
            .into()),
        }
    }
}

pub(super) struct Sections {
    pub(super) transitions: Section,
    pub(super) labels: Option<Section>,
    pub(super) rewards: Structure,
}

impl Sections {
    pub(super) fn find(path: &Path, rewards: Option<&str>) -> Result<Self> {
        let whole = Section::read(path, u64::MAX)?;
        match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pexp")) {
            true => Self::within(whole, rewards),
            false => Self::beside(path, whole, rewards),
        }
    }

    fn within(whole: Section, wanted: Option<&str>) -> Result<Self> {
        let no_transitions = whole.part().error("no section is headed `# Transitions`");
        let (mut transitions, mut labels, mut structures) = (None, None, Vec::<Structure>::new());
        for section in whole.split() {
            let (of_states, name) =
                (section.is("State rewards"), section.structure().map(String::from));
            if of_states || section.is("Transition rewards") {
                // A structure's state rewards come before its transition rewards.
                let goes_on = |last: &Structure| {
                    !of_states && last.name == name && last.of_transitions.is_none()
                };
                let mut structure = structures
                    .pop_if(|last| goes_on(last))
                    .unwrap_or(Structure { name, ..Structure::NONE });
                *if of_states { &mut structure.of_states } else { &mut structure.of_transitions } =
                    Some(section);
                structures.push(structure);
            } else if section.is("Transitions") && transitions.is_none() {
                transitions = Some(section);
            } else if section.is("Labels") && labels.is_none() {
                labels = Some(section);
            } else if !section.is("States") && !section.is("Observations") {
                let stray = section.part().lines().next();
                stray.map_or(Ok(()), |line| {
                    Err(line.error("the remark above this line starts no section that is known"))
                })?;
            }
        }
        Ok(Self {
            transitions: transitions.ok_or(no_transitions)?,
            labels,
            rewards: Structure::choose(structures, wanted)?,
        })
    }

    fn beside(path: &Path, transitions: Section, wanted: Option<&str>) -> Result<Self> {
        let sibling = |number: &str, extension: &str| {
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(format!("{number}.{extension}"));
            Some(path.with_file_name(name)).filter(|sibling| sibling.exists())
        };
        let structure = |number: &str| -> Option<Result<Structure<PathBuf>>> {
            let (of_states, of_transitions) = (sibling(number, "srew"), sibling(number, "trew"));
            // Files that lie beside another model are that one's.
            let is_another = !number.is_empty() && sibling(number, "tra").is_some();
            ((of_states.is_some() || of_transitions.is_some()) && !is_another).then_some(())?;
            let heads =
                of_states.iter().chain(&of_transitions).map(|path| Section::read(path, HEAD));
            Some(heads.collect::<Result<Vec<_>>>().map(|heads| Structure {
                name: heads.iter().find_map(Section::structure).map(String::from),
                of_states,
                of_transitions,
            }))
        };
        let numbered = (1..).map_while(|number: u32| structure(&number.to_string()));
        let all = structure("").into_iter().chain(numbered).collect::<Result<_>>()?;

        let Structure { name, of_states, of_transitions } = Structure::choose(all, wanted)?;
        let read =
            |path: Option<PathBuf>| path.map(|path| Section::read(&path, u64::MAX)).transpose();
        let rewards =
            Structure { name, of_states: read(of_states)?, of_transitions: read(of_transitions)? };
        Ok(Self { transitions, labels: read(sibling("", "lab"))?, rewards })
    }
}
