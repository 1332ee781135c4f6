//! NumPy's `.npz` archives.

mod array;
mod write;

use std::any::Any;
use std::io::{Read, Seek};

use array::{Array, Role, refusal};
use zip::ZipArchive;

use crate::error::{Error, Fault, Result, check_limit};
use crate::limits;
use crate::model::{Model, ModelBuilder, RowSums};
use crate::scalar::Scalar;

/// The names of the transitions, the rewards and the radii, in any case. `savez` numbers those that
/// it is given no name for; a third of those might be a radius or a discount.
const NAMES: [&[&str]; 3] = [
    &["transitions", "P", "T", "transition", "probabilities", "arr_0"],
    &["rewards", "R", "reward", "arr_1"],
    &["radii", "radius"],
];

/// The order of the axes of an array of transitions. It must be given if there are as many actions
/// as states.
///
/// ```
/// assert_eq!("ass".parse::<evi::Axes>()?, evi::Axes::ActionFirst);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axes {
    /// (S, A, S), which is called `sas`.
    StateFirst,
    /// (A, S, S), as pymdptoolbox has them, which is called `ass`.
    ActionFirst,
}

impl std::str::FromStr for Axes {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &name.to_lowercase().replace([',', '(', ')', ' '], "")[..] {
            "sas" => Ok(Self::StateFirst),
            "ass" => Ok(Self::ActionFirst),
            _ => Err(Fault::value("the layout", format_args!("{name:.40}"), "sas or ass").into()),
        }
    }
}

impl<T: Scalar> Model<T> {
    /// Reads a model from NumPy's `.npz`, with the arrays `transitions`, `rewards` and optionally `radii`.
    /// `docs/prism-and-numpy.md` has the rules.
    ///
    /// ```
    /// let file = std::fs::File::open("examples/models/forest.npz")?;
    /// let forest = evi::Model::<f64>::read_npz(file)?;
    /// assert_eq!((forest.state_count(), forest.pair(2, 0).unwrap().reward()), (3, &4.0));
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If reading fails, the arrays are not a valid model, or their shapes leave the axes open.
    pub fn read_npz(reader: impl Read + Seek) -> Result<Self>
    where
        T: Scalar<Precision = ()>,
    {
        Self::read_npz_with(reader, None, (), RowSums::Check)
    }

    /// [`read_npz`](Self::read_npz) with the order of the axes given, at a precision chosen at run time, or
    /// with rows rescaled.
    ///
    /// # Errors
    /// As for `read_npz`, and if the shapes do not fit those axes.
    pub fn read_npz_with(
        reader: impl Read + Seek,
        axes: Option<Axes>,
        precision: T::Precision,
        sums: RowSums,
    ) -> Result<Self> {
        let double: Box<dyn Any> = Box::new(build(read_arrays(reader)?, axes, sums)?);
        match double.downcast::<Self>() {
            Ok(same) => Ok(*same),
            Err(other) => other.downcast_ref::<Model<f64>>().map_or_else(
                || unreachable!("it was made so"),
                |double| double.convert_at(precision),
            ),
        }
    }
}

/// An array with the name that it has in its file.
struct Named {
    name: String,
    array: Array,
}

fn in_array(name: &str, cause: impl Into<Error>) -> Error {
    Error::Part { name: format!("array `{name:.40}`"), cause: Box::new(cause.into()) }
}

fn read_arrays(reader: impl Read + Seek) -> Result<[Option<Named>; 3]> {
    let no_archive =
        |error| refusal(format_args!("it is not an archive from numpy.savez: {error}"));
    let (mut archive, mut found) =
        (ZipArchive::new(reader).map_err(no_archive)?, [None, None, None]);
    for index in 0..archive.len() {
        let mut file = archive.by_index(index).map_err(no_archive)?;
        let name = file.name().map_err(no_archive)?.trim_end_matches(".npy").to_owned();
        let header = array::header(&mut file).map_err(|error| in_array(&name, error))?;
        match NAMES
            .iter()
            .position(|names| names.iter().any(|known| known.eq_ignore_ascii_case(&name)))
        {
            Some(kind) if found[kind].is_none() => {
                let array = Array::read(header, file).map_err(|error| in_array(&name, error))?;
                found[kind] = Some(Named { name, array });
            }
            Some(kind) => {
                return Err(in_array(
                    &name,
                    refusal(format_args!("another array gives the {} too", NAMES[kind][0])),
                ));
            }
            None if array::is_remark(&header) && !name.starts_with("arr_") => {}
            None => {
                return Err(in_array(
                    &name,
                    refusal(
                        "it might change the model, which has only `transitions`, `rewards` and `radii`",
                    ),
                ));
            }
        }
    }
    Ok(found)
}

/// The sizes of a model, and the roles of the axes of its transitions.
struct Shape {
    states: usize,
    actions: usize,
    roles: &'static [Role],
}

impl Shape {
    fn of(shape: &[usize], axes: Option<Axes>) -> Result<Self> {
        use Role::{Action, Next, State};
        let (may_be_sas, may_be_ass) =
            (axes != Some(Axes::ActionFirst), axes != Some(Axes::StateFirst));
        let (states, actions, roles): (_, _, &[Role]) = match *shape {
            [a, b, c] if axes.is_none() && a == b && b == c && a > 1 => {
                return Err(refusal(format_args!(
                    "the shape {shape:?} may be (S, A, S) or (A, S, S); give the layout, sas or ass"
                )));
            }
            [states, actions, next] if states == next && may_be_sas => {
                (states, actions, &[State, Action, Next])
            }
            [actions, states, next] if states == next && may_be_ass => {
                (states, actions, &[Action, State, Next])
            }
            [states, next] if states == next => (states, 1, &[State, Next]),
            _ => {
                let expected = axes.map_or("(S, A, S) or (A, S, S)", |_| {
                    if may_be_sas { "(S, A, S)" } else { "(A, S, S)" }
                });
                return Err(Fault::value("its shape", format_args!("{shape:?}"), expected).into());
            }
        };
        check_limit("pairs", states * actions, limits::PAIRS)?;
        Ok(Self { states, actions, roles })
    }

    /// The first of some orders of axes that another array's shape fits.
    fn roles_of<'r>(
        &self,
        named: &Named,
        orders: &[&'r [Role]],
        expected: &str,
    ) -> Result<&'r [Role]> {
        let size = |role: &Role| if *role == Role::Action { self.actions } else { self.states };
        let fitting = orders
            .iter()
            .find(|roles| roles.iter().map(size).eq(named.array.shape.iter().copied()));
        let expected =
            format_args!("{expected}, with {} states and {} actions", self.states, self.actions);
        fitting.copied().ok_or_else(|| {
            in_array(
                &named.name,
                Fault::value("its shape", format_args!("{:?}", named.array.shape), expected),
            )
        })
    }
}

fn build(
    [transitions, rewards, radii]: [Option<Named>; 3],
    axes: Option<Axes>,
    sums: RowSums,
) -> Result<Model<f64>> {
    use Role::{Action, State};
    let lacking = |kind: usize| {
        refusal(format_args!("no array is called `{}` or `{}`", NAMES[kind][0], NAMES[kind][1]))
    };
    let (transitions, rewards) =
        (transitions.ok_or_else(|| lacking(0))?, rewards.ok_or_else(|| lacking(1))?);
    let radii = radii.unwrap_or(Named { name: String::new(), array: Array::zero() });
    let shape = Shape::of(&transitions.array.shape, axes)
        .map_err(|error| in_array(&transitions.name, error))?;
    let orders: [&[Role]; 5] = [&[], &[State], &[State, Action], &[Action, State], shape.roles];
    let rows = transitions.array.with_roles(shape.roles);
    let radii =
        radii.array.with_roles(shape.roles_of(&radii, &orders[..4], "(S, A), (S,) or ()")?);
    let rewards = rewards.array.with_roles(shape.roles_of(
        &rewards,
        &orders,
        "(S, A), (S,) or that of the transitions",
    )?);

    let mut builder = ModelBuilder::new(shape.states)?.row_sums(sums);
    for (state, action) in
        (0..shape.states).flat_map(|state| (0..shape.actions).map(move |action| (state, action)))
    {
        let (row, radius) = (
            (0..shape.states).map(|next| rows.get(state, action, next)),
            radii.get(state, action, 0),
        );
        let added = if rewards.is_by_transition() {
            let listed = row.enumerate().filter(|&(_, p)| p != 0.0);
            builder.pair_with_rewards(
                state,
                action,
                radius,
                listed.map(|(next, p)| (next, p, rewards.get(state, action, next))),
            )
        } else {
            builder.dense_pair(state, action, rewards.get(state, action, 0), radius, row)
        };
        match added {
            Err(Error::Pair { fault: Fault::RowSum { sum }, .. }) if sum == "0" => {
                let remedy = "1; let an end stay where it is, and give an action that is not allowed the row and reward of one that is";
                return Err(
                    Fault::value("the sum of the probabilities", 0, remedy).at(state, action)
                );
            }
            added => added?,
        };
    }
    builder.build()
}
