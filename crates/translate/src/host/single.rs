//! How two tables differ on one request.

use super::{
    Answer, Kind, Request, Table,
    difference::{Sides, judge},
};

/// As [`compare`](super::compare()) would judge the two answers. Nothing if they are the same.
pub fn compare_request(old: &Table, new: &Table, request: &Request) -> Option<Kind> {
    judge(request, &old.answer(request), &new.answer(request), &mut Tables { old, new })
}

struct Tables<'a> {
    old: &'a Table,
    new: &'a Table,
}

impl Sides for Tables<'_> {
    fn old_answer(&mut self, request: &Request) -> Answer {
        self.old.answer(request)
    }

    fn new_answer(&mut self, request: &Request) -> Answer {
        self.new.answer(request)
    }
}
