//! Writing a solution as arrays.

use std::io::{BufWriter, Seek, Write};

use nalgebra::DVector;
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::error::{Outcome, Result};
use crate::scalar::Scalar;
use crate::solve::Solution;

/// That of the arrays' names and meanings.
const VERSION: i64 = 1;

struct Archive<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> Archive<W> {
    fn add<X: AutoSerialize>(
        &mut self,
        name: &str,
        shape: &[usize],
        numbers: impl IntoIterator<Item = X>,
    ) -> std::io::Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored)
            .large_file(true);
        self.0.start_file(format!("{name}.npy"), options)?;
        let (shape, mut file) = (
            shape.iter().map(|&size| size as u64).collect::<Vec<_>>(),
            BufWriter::new(&mut self.0),
        );
        let mut array =
            WriteOptions::new().default_dtype().shape(&shape).writer(&mut file).begin_nd()?;
        array.extend(numbers)?;
        array.finish()?;
        file.flush()
    }

    fn add_vector(&mut self, name: &str, vector: Option<&[f64]>) -> std::io::Result<()> {
        vector.map_or(Ok(()), |vector| self.add(name, &[vector.len()], vector.iter().copied()))
    }

    fn add_bounds(
        &mut self,
        name: &str,
        bounds: Option<(DVector<f64>, DVector<f64>)>,
    ) -> std::io::Result<()> {
        bounds.map_or(Ok(()), |(low, high)| {
            self.add(name, &[2, low.len()], low.iter().chain(&high).copied())
        })
    }
}

impl<T: Scalar> Solution<T> {
    /// Writes the solution as NumPy's `.npz`, in `f64` with the bounds rounded outwards. The arrays have the
    /// names of this type's methods, and one that has nothing to give is left out.
    ///
    /// ```
    /// let solution = evi::solve(&evi::standard::river_swim(6)?, &evi::Settings::new(1e-6).discount(0.5))?;
    /// let mut file = std::io::Cursor::new(Vec::new());
    /// solution.write_npz(&mut file)?;
    /// assert!(file.into_inner().starts_with(b"PK"));
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If writing fails, or the bias overflows `f64`.
    pub fn write_npz(&self, writer: impl Write + Seek) -> Result<()> {
        let (solution, mut archive) = (self.convert::<f64>()?, Archive(ZipWriter::new(writer)));
        let (states, stages, whole) =
            (self.policy().len(), self.stage_policies().len(), |&action: &usize| action as i64);
        archive.add("version", &[], [VERSION])?;
        archive.add("converged", &[], [self.outcome() == Outcome::Converged])?;
        archive.add("iterations", &[], [self.iterations()])?;
        archive.add("policy", &[states], self.policy().iter().map(whole))?;
        if stages > 0 {
            archive.add(
                "stage_policies",
                &[stages, states],
                self.stage_policies().flatten().map(whole),
            )?;
        }
        archive.add_vector("values", solution.values().map(DVector::as_slice))?;
        archive.add_bounds("value_bounds", solution.value_bounds())?;
        archive.add_vector("bias", Some(solution.bias().as_slice()))?;
        archive.add_vector(
            "gain",
            solution.gain().map(|(low, high)| [*low, *high]).as_ref().map(|ends| &ends[..]),
        )?;
        archive.add_vector("gains", solution.gains())?;
        archive.add_bounds("gain_bounds", solution.gains().and(solution.gain_bounds()))?;
        Ok(archive.0.finish().map_err(std::io::Error::from)?.flush()?)
    }
}
