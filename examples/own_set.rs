//! Planning over a confidence set of your own: Huber's contamination model, in which nature
//! follows the centre with probability 1 - b and otherwise goes where it likes.

use evi::{ConfidenceSet, Pair, Properties, Ranking, Scalar, Settings, standard};

#[derive(Clone, Debug)]
struct Contamination;

impl ConfidenceSet for Contamination {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        let one = pair.radius().one_like();
        let free = if *pair.radius() < one { pair.radius().clone() } else { one.clone() };
        let kept = one - &free;
        row.extend(pair.transitions().map(|(next, p)| (next, p.clone() * &kept)));
        // A state may appear twice: its masses are added.
        row.push((ranking.top(), free));
    }

    /// Two roundings in each mass, one in adding them, and those of the centre and the radius.
    fn roundoff(&self, _entries: usize) -> f64 {
        5.0
    }

    /// Optional. These let the library check a doubtful run exactly, and take an infinite radius.
    fn properties(&self) -> Properties {
        let mut properties = Properties::default();
        (properties.exact_rows, properties.radius_cap) = (true, 1.0);
        properties
    }
}

fn main() -> evi::Result<()> {
    let model = standard::river_swim(6)?.convert::<f64>()?.with_radius(0.05)?;
    let settings = Settings::new(1e-9).set(Contamination);
    for (name, settings) in
        [("optimistic", settings.clone()), ("pessimistic", settings.pessimistic())]
    {
        let solution = evi::solve(&model, &settings)?;
        println!("{name}: policy {:?}, gain in {:?}", solution.policy(), solution.gain());
    }
    Ok(())
}
