//! Rewrites a syntax tree wherever jaq would run it otherwise than jq: the order of outputs, assignment, and folds.
//! Names that start with `!` or `$!` are ours; a program cannot spell them.

use std::collections::HashSet;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Def, Pattern};
use jaq_core::ops::Math;
use jaq_core::path::{Opt, Part, Path};

use super::syntax::ALTERNATIVE;

type Term<'s> = jaq_core::load::parse::Term<&'s str>;

/// The names of the filters that a tree calls.
pub type Called<'s> = HashSet<&'s str>;

pub fn as_jq_means_it<'s>(term: Term<'s>, called: &mut Called<'s>) -> Term<'s> {
    Rewriter { called, may_be_shadowed: false }.term(term)
}

pub fn definition<'s>(definition: Def<&'s str>, called: &mut Called<'s>) -> Def<&'s str> {
    let Def { name, mut args, body } = definition;
    let mut inner = Called::new();
    let mut body = Rewriter { called: &mut inner, may_be_shadowed: true }.term(body);
    // The parameter `$x` is also the filter `x`.
    if args.iter().any(|arg| arg.strip_prefix('$').is_some_and(|filter| inner.contains(filter))) {
        for arg in args.iter_mut().rev().filter(|arg| arg.starts_with('$')) {
            body = bind(call(&arg[1..], []), arg, body);
            *arg = &arg[1..];
        }
    }
    called.extend(inner);
    Def { name, args, body }
}

struct Rewriter<'s, 'c> {
    called: &'c mut Called<'s>,
    /// Whether a definition has come by, which could give a builtin's name another meaning.
    may_be_shadowed: bool,
}

impl<'s> Rewriter<'s, '_> {
    fn term(&mut self, term: Term<'s>) -> Term<'s> {
        match term {
            Term::Var("$__loc__") => location(),
            Term::Id | Term::Recurse | Term::Num(_) | Term::Var(_) | Term::Break(_) => term,
            Term::Str(format, parts) => self.string(format, parts),
            Term::Arr(items) => Term::Arr(items.map(|items| self.boxed(*items))),
            Term::Obj(entries) => Term::Obj(entries.into_iter().map(|entry| self.entry(entry)).collect()),
            Term::Neg(operand) => Term::Neg(self.boxed(*operand)),
            Term::BinOp(left, operator, right) => {
                let (left, right) = (self.term(*left), self.term(*right));
                self.operation(left, operator, right)
            }
            Term::Label(name, body) => Term::Label(name, self.boxed(*body)),
            Term::Fold(kind, source, pattern, parts) => {
                let parts = self.terms(parts);
                fold(kind, self.term(*source), self.pattern(pattern), parts)
            }
            Term::TryCatch(body, handler) => Term::TryCatch(self.boxed(*body), handler.map(|it| self.boxed(*it))),
            Term::IfThenElse(branches, otherwise) => Term::IfThenElse(
                branches.into_iter().map(|(condition, then)| (self.term(condition), self.term(then))).collect(),
                otherwise.map(|it| self.boxed(*it)),
            ),
            Term::Def(definitions, body) => {
                self.may_be_shadowed = true;
                let definitions = definitions.into_iter().map(|it| definition(it, self.called)).collect();
                Term::Def(definitions, self.boxed(*body))
            }
            Term::Call(name, arguments) => self.call(name, arguments),
            Term::Path(target, Path(steps)) => {
                let target = self.term(*target);
                steps.into_iter().fold(target, |target, (step, optional)| self.step(target, step, optional))
            }
        }
    }

    /// The two commonest builtins are written out, which spares a closure for each item.
    fn call(&mut self, name: &'s str, arguments: Vec<Term<'s>>) -> Term<'s> {
        let mut arguments = self.terms(arguments);
        match (name, &mut arguments[..]) {
            ("select", [condition]) if !self.may_be_shadowed => only_if(std::mem::take(condition)),
            ("map", [change]) if !self.may_be_shadowed => array(pipe(each_member(), std::mem::take(change))),
            _ => {
                self.called.insert(name);
                Term::Call(name, arguments)
            }
        }
    }

    fn boxed(&mut self, term: Term<'s>) -> Box<Term<'s>> {
        Box::new(self.term(term))
    }

    fn terms(&mut self, terms: Vec<Term<'s>>) -> Vec<Term<'s>> {
        terms.into_iter().map(|term| self.term(term)).collect()
    }

    fn entry(&mut self, entry: (Term<'s>, Option<Term<'s>>)) -> (Term<'s>, Option<Term<'s>>) {
        match entry {
            (Term::Var("$__loc__"), None) => (text("__loc__"), Some(location())),
            (key, value) => (self.term(key), value.map(|value| self.term(value))),
        }
    }

    fn pattern(&mut self, pattern: Pattern<&'s str>) -> Pattern<&'s str> {
        match pattern {
            Pattern::Var(_) => pattern,
            Pattern::Arr(items) => Pattern::Arr(items.into_iter().map(|item| self.pattern(item)).collect()),
            Pattern::Obj(entries) => {
                Pattern::Obj(entries.into_iter().map(|(key, value)| (self.term(key), self.pattern(value))).collect())
            }
        }
    }

    /// The last interpolation varies slowest, as in a sum.
    fn string(&mut self, format: Option<&'s str>, parts: Vec<StrPart<&'s str, Term<'s>>>) -> Term<'s> {
        self.called.extend(format);
        let rewrite = |part| match part {
            StrPart::Term(term) => StrPart::Term(self.term(term)),
            literal => literal,
        };
        let parts: Vec<_> = parts.into_iter().map(rewrite).collect();
        if parts.iter().filter(|part| !is_single_part(part)).count() < 2 {
            return Term::Str(format, parts);
        }
        let pieces = parts.into_iter().map(|part| Term::Str(format, vec![part]));
        pieces.reduce(|left, right| self.operation(left, BinaryOp::Math(Math::Add), right)).unwrap_or_default()
    }

    fn operation(&mut self, left: Term<'s>, operator: BinaryOp<&'s str>, right: Term<'s>) -> Term<'s> {
        const RIGHT: &str = "$!right";
        let with_right = |operator| join(Term::Id, operator, Term::Var(RIGHT));
        match operator {
            // The right operand varies slowest.
            BinaryOp::Math(_) | BinaryOp::Cmp(_) if !is_single(&left) && !is_single(&right) => {
                bind(right, RIGHT, join(left, operator, Term::Var(RIGHT)))
            }
            BinaryOp::Update => call("!update", [left, right]),
            BinaryOp::Assign => bind(right, RIGHT, call("!update", [left, Term::Var(RIGHT)])),
            BinaryOp::UpdateMath(math) => bind(right, RIGHT, call("!update", [left, with_right(BinaryOp::Math(math))])),
            BinaryOp::UpdateAlt => bind(right, RIGHT, call("!update", [left, with_right(BinaryOp::Alt)])),
            // As a path, jaq's left side would keep its false and null outputs.
            BinaryOp::Alt if !is_single(&left) => join(pipe(left, only_if(Term::Id)), operator, right),
            BinaryOp::Pipe(Some(pattern)) => destructure(left, self.pattern(pattern), right),
            _ => join(left, operator, right),
        }
    }

    /// An index varies more slowly than what it indexes.
    fn step(&mut self, target: Term<'s>, step: Part<Term<'s>>, optional: Opt) -> Term<'s> {
        let mut bindings = Vec::new();
        let mut operand = |term, name| match self.term(term) {
            single if is_single(&single) => single,
            several => {
                bindings.push((several, name));
                Term::Var(name)
            }
        };
        let step = match step {
            Part::Index(key) => Part::Index(operand(key, "$!key")),
            Part::Range(from, to) => {
                Part::Range(from.map(|it| operand(it, "$!from")), to.map(|it| operand(it, "$!to")))
            }
        };
        let indexed = append_step(target, step, optional);
        bindings.into_iter().rev().fold(indexed, |body, (source, name)| bind(source, name, body))
    }
}

fn append_step<'s>(target: Term<'s>, step: Part<Term<'s>>, optional: Opt) -> Term<'s> {
    let (start, mut steps) = match target {
        Term::Path(start, Path(steps)) => (start, steps),
        other => (Box::new(other), Vec::new()),
    };
    steps.push((step, optional));
    Term::Path(start, Path(steps))
}

/// The state is the update's last output, or null if it has none. jaq would go on from each of them.
fn fold<'s>(kind: &'s str, source: Term<'s>, pattern: Pattern<&'s str>, mut parts: Vec<Term<'s>>) -> Term<'s> {
    let (source, pattern) = match alternatives(&pattern)[..] {
        [_] => (source, pattern),
        _ => {
            let names = variables(&pattern);
            let list = names.iter().copied().map(Term::Var).reduce(|all, name| join(all, BinaryOp::Comma, name));
            let bound = destructure(source, pattern, Term::Arr(list.map(Box::new)));
            (bound, Pattern::Arr(names.into_iter().map(Pattern::Var).collect()))
        }
    };
    match (kind, &mut parts[..]) {
        (_, [_, update, ..]) if is_single(update) => {}
        ("reduce", [_, update]) => *update = call("!last_or_null", [std::mem::take(update)]),
        // The state becomes the array of the update's outputs.
        ("foreach", [initial, update, extract @ ..]) if extract.len() <= 1 => {
            let last = append_step(Term::Id, Part::Index(Term::Num("-1")), Opt::Essential);

            parts = vec![
                pipe(std::mem::take(initial), array(Term::Id)),
                array(pipe(last, std::mem::take(update))),
                pipe(each_member(), extract.first_mut().map(std::mem::take).unwrap_or_default()),
            ];
        }
        _ => {}
    }
    Term::Fold(kind, Box::new(source), pattern, parts)
}

/// `source as A ?// B | body`: on any error the next pattern is tried, and names that it lacks are null.
fn destructure<'s>(source: Term<'s>, pattern: Pattern<&'s str>, body: Term<'s>) -> Term<'s> {
    const INPUT: &str = "$!input";
    const SOURCE: &str = "$!source";
    let [earlier @ .., last] = &alternatives(&pattern)[..] else { return body };
    if earlier.is_empty() {
        return join(source, BinaryOp::Pipe(Some(pattern)), body);
    }
    let attempt = |it: &Pattern<&'s str>| join(Term::Var(SOURCE), BinaryOp::Pipe(Some(it.clone())), body.clone());
    let attempts = earlier.iter().rev().fold(attempt(last), |fallback, pattern| {
        Term::TryCatch(Box::new(attempt(pattern)), Some(Box::new(pipe(Term::Var(INPUT), fallback))))
    });
    let all_null = variables(&pattern).into_iter().fold(attempts, |body, name| bind(call("null", []), name, body));
    bind(source, SOURCE, bind(Term::Id, INPUT, all_null))
}

fn alternatives<'p, 's>(pattern: &'p Pattern<&'s str>) -> Vec<&'p Pattern<&'s str>> {
    match pattern {
        Pattern::Obj(entries)
            if let Some((Term::Str(_, key), _)) = entries.first()
                && matches!(key[..], [StrPart::Str(ALTERNATIVE)]) =>
        {
            entries.iter().flat_map(|(_, alternative)| alternatives(alternative)).collect()
        }
        _ => vec![pattern],
    }
}

fn variables<'s>(pattern: &Pattern<&'s str>) -> Vec<&'s str> {
    match pattern {
        Pattern::Var(name) => vec![name],
        Pattern::Arr(items) => items.iter().flat_map(variables).collect(),
        Pattern::Obj(entries) => entries.iter().flat_map(|(_, value)| variables(value)).collect(),
    }
}

/// Whether it surely has exactly one output, or fails.
fn is_single(term: &Term<'_>) -> bool {
    let is_single_step = |step: &(Part<Term<'_>>, Opt)| match step {
        (_, Opt::Optional) | (Part::Range(None, None), _) => false,
        (Part::Index(key), _) => is_single(key),
        (Part::Range(from, to), _) => from.iter().chain(to).all(is_single),
    };
    match term {
        Term::Id | Term::Num(_) | Term::Var(_) | Term::Arr(_) | Term::Call("!update", _) => true,
        Term::Str(_, parts) => parts.iter().all(is_single_part),
        Term::Neg(operand) => is_single(operand),
        Term::Path(target, Path(steps)) => is_single(target) && steps.iter().all(is_single_step),
        Term::BinOp(left, BinaryOp::Math(_) | BinaryOp::Cmp(_) | BinaryOp::Alt | BinaryOp::Pipe(None), right) => {
            is_single(left) && is_single(right)
        }
        _ => false,
    }
}

fn is_single_part(part: &StrPart<&str, Term<'_>>) -> bool {
    if let StrPart::Term(term) = part { is_single(term) } else { true }
}

fn location<'s>() -> Term<'s> {
    Term::Obj(vec![(text("file"), Some(text("<top-level>"))), (text("line"), Some(Term::Num("1")))])
}

fn text(text: &str) -> Term<'_> {
    Term::Str(None, vec![StrPart::Str(text)])
}

/// `.[]`
fn each_member<'s>() -> Term<'s> {
    append_step(Term::Id, Part::Range(None, None), Opt::Essential)
}

/// `select(condition)`
fn only_if(condition: Term<'_>) -> Term<'_> {
    Term::IfThenElse(vec![(condition, Term::Id)], Some(Box::new(call("!nothing", []))))
}

fn array(items: Term<'_>) -> Term<'_> {
    Term::Arr(Some(Box::new(items)))
}

fn call<'s, const N: usize>(name: &'s str, arguments: [Term<'s>; N]) -> Term<'s> {
    Term::Call(name, arguments.into())
}

fn join<'s>(left: Term<'s>, operator: BinaryOp<&'s str>, right: Term<'s>) -> Term<'s> {
    Term::BinOp(Box::new(left), operator, Box::new(right))
}

fn pipe<'s>(left: Term<'s>, right: Term<'s>) -> Term<'s> {
    join(left, BinaryOp::Pipe(None), right)
}

/// `source as name | body`
fn bind<'s>(source: Term<'s>, name: &'s str, body: Term<'s>) -> Term<'s> {
    join(source, BinaryOp::Pipe(Some(Pattern::Var(name))), body)
}
