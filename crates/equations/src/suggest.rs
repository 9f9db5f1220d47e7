/// Longer text is no typing slip, and comparing it takes quadratic time.
const LONGEST_COMPARED: usize = 64;

/// A sentence, with a leading space, that offers the candidate nearest to a wrong `name`.
/// It is empty if none is near.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let length = name.chars().count();
    if length > LONGEST_COMPARED {
        return String::new();
    }
    let lower = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= 4 * LONGEST_COMPARED)
        .map(|candidate| {
            let edits = strsim::osa_distance(&lower, &candidate.to_lowercase());
            (edits, strsim::osa_distance(name, candidate), candidate)
        })
        .filter(|&(edits, ..)| edits <= length.div_ceil(3) && edits < length)
        .min()
        .map_or_else(String::new, |(.., nearest)| format!(" Did you mean `{nearest}`?"))
}
