//! From a tree to a Rust value, with the line and field of whatever does not fit.

use std::{collections::HashMap, iter::Enumerate, slice};

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess, SeqAccess,
    Visitor,
};

use super::{
    error::Fault,
    node::{Node, Value},
};

/// What to do with a field that the type lacks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    Skip,
    Refuse,
}

pub(super) fn read<T: DeserializeOwned>(node: &Node, unknown: Unknown) -> Result<T, Fault> {
    T::deserialize(Reader { node, unknown }).map_err(|fault| fault.or_at(node.line))
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    unknown: Unknown,
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let unknown = self.unknown;
        match &self.node.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Integer(value) => visitor.visit_i64(*value),
            Value::Float(value) => visitor.visit_f64(*value),
            Value::Text(value) => visitor.visit_borrowed_str(value),
            Value::List(items) => visitor.visit_seq(Items { rest: items.iter().enumerate(), unknown }),
            Value::Map(entries) => visitor.visit_map(Entries {
                rest: entries.iter(),
                current: None,
                seen: HashMap::new(),
                unknown,
            }),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match &self.node.value {
            // Serde would fill the fields by position.
            Value::List(_) => return Err(Fault::new("expected a map, found a list")),
            Value::Map(entries) if self.unknown == Unknown::Refuse => {
                if let Some((key, node)) = entries.iter().find(|(key, _)| !fields.contains(&key.as_str())) {
                    return Err(Fault::unknown_field(key, fields).or_at(node.line).under(key));
                }
            }
            _ => {}
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let text = self.node.as_str();
        let text = text.ok_or_else(|| Fault::new(format!("expected one of {}", variants.join(", "))))?;
        visitor.visit_enum(text.into_deserializer())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map identifier
    }
}

struct Items<'a> {
    rest: Enumerate<slice::Iter<'a, Node>>,
    unknown: Unknown,
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Fault> {
        let Some((index, node)) = self.rest.next() else { return Ok(None) };
        let item = seed.deserialize(Reader { node, unknown: self.unknown });
        item.map(Some).map_err(|fault| fault.or_at(node.line).under(&format!("[{index}]")))
    }
}

struct Entries<'a> {
    rest: slice::Iter<'a, (String, Node)>,
    current: Option<(&'a str, &'a Node)>,
    seen: HashMap<&'a str, &'a Node>,
    unknown: Unknown,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Fault> {
        for (key, node) in self.rest.by_ref() {
            match self.seen.insert(key, node) {
                // Charts often repeat a label word for word, which leaves no doubt.
                Some(earlier) if earlier == node => {}
                Some(earlier) => {
                    let message = format!("given twice, with another value on line {}", earlier.line);
                    return Err(Fault::at(node.line, message).under(key));
                }
                None => {
                    self.current = Some((key, node));
                    return seed.deserialize(key.as_str().into_deserializer()).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let (key, node) = self.current.take().ok_or_else(|| Fault::new("a value was read before its key"))?;
        seed.deserialize(Reader { node, unknown: self.unknown })
            .map_err(|fault| fault.or_at(node.line).under(key))
    }
}
