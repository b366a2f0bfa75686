SELECT to_json(post)
FROM (SELECT {id: id, tags: [{tag: upper(word), size: length(word)} FOR word IN words]} AS post FROM posts)
WHERE list_bool_or([tag.tag = 'W7' AND tag.size = 2 FOR tag IN post.tags])
