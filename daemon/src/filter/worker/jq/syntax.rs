//! Parsing a program. jq's forms that jaq's parser lacks are first spelled in tokens that it has.

use jaq_core::load::lex::{StrPart, Tok, Token};
use jaq_core::load::parse::{Def, Term};
use jaq_core::load::{Lexer, Parser};

use super::Filtered;
use crate::error::quote_start;

/// `A ?// B` becomes an object pattern with this key for each alternative. No program can spell it.
pub const ALTERNATIVE: &str = "\"?//";

type Tokens<'s> = Vec<Token<&'s str>>;

pub fn parse_program(code: &str) -> Filtered<Term<&str>> {
    let tokens = tokens(code)?;
    match tokens.first() {
        None => Ok(Term::Id),
        Some(Token("import" | "include" | "module", _)) => Err("`jq` cannot import modules".into()),
        Some(_) => Parser::new(&tokens).parse(Parser::term).map_err(|errors| match errors.first() {
            Some((expected, found)) => expected_at(code, expected.as_str(), Token::opt_as_str(*found, code)),
            None => "`jq` does not parse".into(),
        }),
    }
}

pub fn parse_definitions(code: &str) -> Option<Vec<Def<&str>>> {
    Parser::new(&tokens(code).ok()?).parse(Parser::defs).ok()
}

fn tokens(code: &str) -> Filtered<Tokens<'_>> {
    let tokens = Lexer::new(code).lex().map_err(|errors| match errors.first() {
        Some((expected, found)) => expected_at(code, expected.as_str(), found),
        None => "`jq` does not parse".into(),
    })?;
    Ok(respell(code, tokens, false))
}

fn respell<'s>(code: &'s str, tokens: Tokens<'s>, in_pattern: bool) -> Tokens<'s> {
    let mut done: Tokens<'s> = Vec::with_capacity(tokens.len());
    let mut rest = tokens.into_iter().peekable();
    let mut after_as = false;
    while let Some(token) = rest.next() {
        let token = respell_inside(code, token, in_pattern || after_as);
        match (&token, done.as_slice()) {
            (Token(_, Tok::Var | Tok::Block(_)), [.., _, Token("?", _), Token("//", _)]) if after_as => {
                done.truncate(done.len() - 2);
                let both = done.pop().into_iter().chain([token]);
                done.push(alternatives(both));
            }
            // `{$name: pattern}` binds the name too.
            (Token(name, Tok::Var), _) if in_pattern && matches!(rest.peek(), Some(Token(":", _))) => {
                let key = Token(&name[1..], Tok::Word);
                done.extend([token, symbol(","), key]);
            }
            // `.5` is a number.
            (Token(digits, Tok::Num), [.., Token(dot @ ".", _)]) if let Some(number) = joined(code, dot, digits) => {
                done.pop();
                done.push(Token(number, Tok::Num));
            }
            (Token(text, kind), _) => {
                let continues_pattern = matches!(kind, Tok::Var) || text.starts_with(['[', '{', '?']) || *text == "//";
                after_as = *text == "as" || (after_as && continues_pattern);
                done.push(token);
            }
        }
    }
    done
}

fn respell_inside<'s>(code: &'s str, Token(text, kind): Token<&'s str>, is_pattern: bool) -> Token<&'s str> {
    let respell_part = |part| match part {
        StrPart::Term(token) => StrPart::Term(respell_inside(code, token, false)),
        literal => literal,
    };
    let kind = match kind {
        Tok::Block(tokens) => Tok::Block(respell(code, tokens, is_pattern && !text.starts_with('('))),
        Tok::Str(parts) => Tok::Str(parts.into_iter().map(respell_part).collect()),
        other => other,
    };
    Token(text, kind)
}

fn alternatives<'s>(patterns: impl Iterator<Item = Token<&'s str>>) -> Token<&'s str> {
    let entries = patterns.flat_map(|pattern| [Token(ALTERNATIVE, Tok::Word), symbol(":"), pattern, symbol(",")]);
    Token("{", Tok::Block(entries.chain([symbol("}")]).collect()))
}

fn symbol(text: &str) -> Token<&str> {
    Token(text, Tok::Sym)
}

/// Two slices of `code` as one, if nothing lies between them.
fn joined<'s>(code: &'s str, first: &str, second: &str) -> Option<&'s str> {
    let first = code.substr_range(first)?;
    let second = code.substr_range(second)?;
    code.get(first.start..second.end).filter(|_| first.end == second.start)
}

fn expected_at(code: &str, expected: &str, found: &str) -> String {
    point_at(code, found, &format!("expected {expected}"))
}

/// A message that points at `part`, which is a slice of `code`.
pub fn point_at(code: &str, part: &str, problem: &str) -> String {
    let (before, after) = code.split_at(code.substr_range(part).map_or(code.len(), |place| place.start));
    let lead = &before[before.ceil_char_boundary(before.len().saturating_sub(40))..];
    format!(
        "`jq` is wrong at character {}: {problem}, at `{lead}⟨here⟩{}`",
        before.chars().count() + 1,
        quote_start(after)
    )
}
