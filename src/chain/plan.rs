//! The order in which states are eliminated, and the shape of the factors that it leads to.
//!
//! Eliminating a state links all its neighbours. A run of states whose neighbours are then the
//! same shares one dense matrix, a *front*, and what is left of that is added into a later one. All
//! of this depends only on which transitions there may be, so one plan serves many policies.

use std::ops::Range;

use super::front::Shape;
use crate::model::{Edge, Graph};

/// A front of up to this many states takes in any neighbour that comes next: with its column for what
/// leaks away, a row then fills one vector.
const SMALL_FRONT: usize = 7;

/// A larger front does so while no more than one in this many of its numbers is a known zero.
const ZEROS_IN: usize = 8;

/// States are known here by their *position* in the order of elimination.
#[derive(Debug)]
pub(super) struct Plan {
    /// The transitions that are provided for.
    pub(super) pattern: Graph,
    /// The state at each position.
    pub(super) order: Vec<u32>,
    pub(super) fronts: Vec<Front>,
    /// The positions in each front beyond its pivots, and their places in the front that takes them.
    pub(super) rest: Vec<u32>,
    pub(super) places: Vec<u32>,
    pub(super) children: Vec<u32>,
    /// The transitions, front by front: the number of each in the pattern, and its cell in the front.
    pub(super) edges: Vec<u32>,
    pub(super) cells: Vec<u32>,
    /// The numbers in the factors, and the multiplications that make them.
    pub(super) numbers: usize,
    pub(super) products: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Front {
    /// The positions that it eliminates.
    pub(super) pivots: Range<usize>,
    /// Its parts of the plan's lists, and where its numbers begin in the factors.
    pub(super) rest: Range<usize>,
    pub(super) children: Range<usize>,
    pub(super) edges: Range<usize>,
    pub(super) start: usize,
}

impl Front {
    #[inline]
    pub(super) fn shape(&self) -> Shape {
        Shape { pivots: self.pivots.len(), size: self.pivots.len() + self.rest.len() }
    }
}

impl Plan {
    /// Orders the states by approximate minimum degree. `None` if the factors would hold more than
    /// `most` numbers.
    pub(super) fn new(pattern: Graph, most: usize) -> Option<Self> {
        let states = pattern.node_count();
        let (order, positions, _) =
            amd::order(states, pattern.offsets(), &pattern.columns(), &amd::Control::default())
                .ok()?;

        // A transition enters the front that eliminates the earlier of its two states.
        let placed =
            |edge: Edge| Edge::new(positions[edge.from as usize], positions[edge.to as usize]);
        let links: Vec<Edge> = pattern.edges().map(placed).collect();
        let by_earlier =
            links.iter().zip(0..).map(|(link, to)| Edge { from: link.from.min(link.to), to });
        let by_earlier = Graph::from_edges(states, by_earlier);

        let plan = Self {
            pattern,
            order: order.into_iter().map(|state| state as u32).collect(),
            fronts: Vec::new(),
            rest: Vec::new(),
            places: Vec::new(),
            children: Vec::new(),
            edges: by_earlier.edges().map(|edge| edge.to).collect(),
            cells: Vec::with_capacity(links.len()),
            numbers: 0,
            products: 0,
        };
        Planner::new(plan, &links, &by_earlier).run(most)
    }

    /// The number that each edge of a graph has in the pattern, if they are all in it. A self-loop
    /// needs no place, and gets the number after the last.
    pub(super) fn locate(&self, graph: &Graph) -> Option<Vec<u32>> {
        let mut numbers = Vec::with_capacity(graph.edge_count());
        for state in 0..graph.node_count() {
            let mut known = self.pattern.neighbours(state).iter().zip(self.pattern.range(state));
            for next in graph.neighbours(state) {
                let number = match *next as usize == state {
                    true => self.pattern.edge_count(),
                    false => known.find(|known| known.0 == next)?.1,
                };
                numbers.push(number as u32);
            }
        }
        Some(numbers)
    }
}

/// A plan in the making, which takes the positions one by one.
struct Planner<'a> {
    plan: Plan,
    /// The pattern's edges between positions, and the numbers of those that each is the earlier of.
    links: &'a [Edge],
    by_earlier: &'a Graph,
    /// The open front: its positions, its pivots, its children, and the known zeros in it.
    members: Vec<u32>,
    pivots: Range<usize>,
    children: Vec<u32>,
    zeros: usize,
    /// For each position, the first pivot of the last front that it was a member of, and its place there.
    joined: Vec<u32>,
    place: Vec<u32>,
    /// Closed fronts, linked into a list for each position that is the first of their rest.
    first_waiting: Vec<Option<u32>>,
    next_waiting: Vec<Option<u32>>,
}

impl<'a> Planner<'a> {
    fn new(plan: Plan, links: &'a [Edge], by_earlier: &'a Graph) -> Self {
        let states = plan.order.len();
        Self {
            plan,
            links,
            by_earlier,
            members: Vec::new(),
            pivots: 0..0,
            children: Vec::new(),
            zeros: 0,
            joined: vec![u32::MAX; states],
            place: vec![0; states],
            first_waiting: vec![None; states],
            next_waiting: Vec::new(),
        }
    }

    fn run(mut self, most: usize) -> Option<Plan> {
        for position in 0..self.plan.order.len() {
            if !self.extends(position) {
                self.close();
                self.admit(position);
            }
            self.pivots.end += 1;
            let open = Shape { pivots: self.pivots.len(), size: self.members.len() };
            (self.plan.numbers + open.numbers().max(open.size.saturating_pow(2)) <= most)
                .then_some(())?;
        }
        self.close();
        Some(self.plan)
    }

    /// Makes a position the open front's next pivot, if it is a member and adds few zeros to it.
    fn extends(&mut self, position: usize) -> bool {
        if !self.pivots.is_empty() && self.joined[position] != self.pivots.start as u32 {
            return false;
        }
        let (members, children) = (self.members.len(), self.children.len());
        self.admit(position);
        let zeros = self.zeros + (self.members.len() - members) * self.pivots.len();
        let is_lean = self.members.len() <= SMALL_FRONT
            || zeros * ZEROS_IN <= self.pivots.len() * self.members.len();
        if is_lean {
            self.zeros = zeros;
        } else {
            self.members.truncate(members);
            self.children.truncate(children);
        }
        is_lean
    }

    /// Adds to the open front a position, its later neighbours, and the fronts that wait for it.
    fn admit(&mut self, position: usize) {
        let Self { plan, members, joined, .. } = self;
        let front = self.pivots.start as u32;
        let mut join = |member: u32| {
            if std::mem::replace(&mut joined[member as usize], front) != front {
                members.push(member);
            }
        };
        join(position as u32);
        for &edge in self.by_earlier.neighbours(position) {
            let Edge { from, to } = self.links[edge as usize];
            join(from.max(to));
        }
        let next = |&child: &u32| self.next_waiting[child as usize];
        for child in std::iter::successors(self.first_waiting[position], next) {
            self.children.push(child);
            plan.rest[plan.fronts[child as usize].rest.clone()].iter().copied().for_each(&mut join);
        }
    }

    fn close(&mut self) {
        let Self { plan, members, place, .. } = self;
        members.sort_unstable();
        members.iter().zip(0..).for_each(|(&member, at)| place[member as usize] = at);
        for &child in &self.children {
            for at in plan.fronts[child as usize].rest.clone() {
                plan.places[at] = place[plan.rest[at] as usize];
            }
        }

        let shape = Shape { pivots: self.pivots.len(), size: members.len() };
        let edges = plan.cells.len()..self.by_earlier.range(self.pivots.end - 1).end;
        plan.cells.extend(plan.edges[edges.clone()].iter().map(|&edge| {
            let Edge { from, to } = self.links[edge as usize];
            place[from as usize] * shape.stride() as u32 + place[to as usize]
        }));

        let rest = &members[shape.pivots..];
        let this = Some(plan.fronts.len() as u32);
        let waiting = rest.first().map(|&first| &mut self.first_waiting[first as usize]);
        self.next_waiting.push(waiting.and_then(|waiting| std::mem::replace(waiting, this)));
        plan.fronts.push(Front {
            pivots: self.pivots.clone(),
            rest: plan.rest.len()..plan.rest.len() + rest.len(),
            children: plan.children.len()..plan.children.len() + self.children.len(),
            edges,
            start: plan.numbers,
        });
        plan.rest.extend_from_slice(rest);
        plan.places.resize(plan.rest.len(), 0);
        plan.children.append(&mut self.children);
        plan.numbers += shape.numbers();
        plan.products += shape.products();
        members.clear();
        (self.pivots.start, self.zeros) = (self.pivots.end, 0);
    }
}
