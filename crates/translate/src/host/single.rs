//! How two tables differ on one request.

use super::{
    Answer, Guard, Kind, Outcome, Request, Table,
    compare::MAX_REDIRECTS,
    difference::{Following, judge},
};

/// As [`compare`](super::compare()) would judge the two answers. Nothing if they are the same.
pub fn compare_request(old: &Table, new: &Table, request: &Request) -> Option<Kind> {
    judge(request, &old.answer(request), &new.answer(request), &mut Tables { old, new, request })
}

struct Tables<'a> {
    old: &'a Table,
    new: &'a Table,
    request: &'a Request,
}

impl Following for Tables<'_> {
    fn old_end(&mut self) -> Answer {
        end(self.old, self.request)
    }

    fn new_end(&mut self) -> Answer {
        end(self.new, self.request)
    }

    fn lost(&mut self, guards: &Answer, others: &Answer) -> Option<Guard> {
        guards.guards.iter().find(|guard| !guard.is_kept_by(&others.guards)).cloned()
    }
}

fn end(table: &Table, request: &Request) -> Answer {
    let (mut answer, mut request) = (table.answer(request), request.clone());
    for _ in 0..MAX_REDIRECTS {
        let Outcome::Redirect { location, .. } = &answer.outcome else { break };
        let Some(next) = request.redirected(location) else { break };
        (answer, request) = (table.answer(&next), next);
    }
    answer
}
