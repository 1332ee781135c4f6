//! Model files. A reader only turns its syntax into [written pairs](crate::model::Written).

mod csv;
